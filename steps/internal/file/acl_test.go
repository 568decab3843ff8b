package file

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestNewThingsGetWhatADefaultACLGivesThoseMadeByHand(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	for _, acl := range []string{"u:bin:rw", "g:adm:rwx,o::-", "u:bin:rwx,m::rx", "g::rwx,o::rx", "g::-,o::-"} {
		h := steptest.NewHost(t)
		h.Sh(`umask 022; mkdir -p src/sub hand agent; touch src/sub/f src/run; chmod 755 src/run; setfacl -dm "$1" hand agent
			cd hand; mkdir -p d parent tree/sub; touch f copy edited parent/f tree/sub/f; cp /bin/true run; chmod 777 run; cp run tree; rm run`, acl)
		at := func(name string) string { return h.Repo + "/agent/" + name }
		for _, s := range []step.Step{
			&File{Dest: at("f")},
			&File{Dest: at("parent/f"), Content: text("a")},
			&File{Dest: at("copy"), Src: &content.Ref{Origin: content.Host, Path: h.Repo + "/src/sub/f"}},
			&Directory{Dest: at("d")},
			&Directory{Dest: at("tree"), Src: &content.Ref{Origin: content.Repo, Path: "src"}},
		} {
			take(t, h, s, step.Turn{})
			h.Converge(s, "")
		}
		if err := h.EditFile(step.TextFile{Path: at("edited")}, []byte("a\n"), step.WriteOptions{}); err != nil {
			t.Fatal(err)
		}
		h.Expect(`for who in hand agent; do (cd $who; find . | sort | xargs getfacl) >$who.acl; done; diff hand.acl agent.acl`, "")
	}
}

func TestADefaultACLOpensNoSecretAndChangesNoOldFile(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("umask 022; mkdir src d; touch src/old d/old; setfacl -dm u:bin:rw d")
	h.Converge(&Directory{Dest: h.Repo + "/d", Src: &content.Ref{Origin: content.Repo, Path: "src"}}, "")
	h.Converge(&File{Dest: h.Repo + "/d/secret", Content: secretText("a")}, "create; content >(sensitive); perms >600")
	h.Converge(&File{Dest: h.Repo + "/d/given", Perms: perms(0o640)}, "create; perms >640")
	h.Expect("cd d; stat -c %a old secret given | xargs", "644 600 640")
}
