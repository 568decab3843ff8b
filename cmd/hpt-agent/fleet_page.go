package main

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var (
	//go:embed fleetpage/page.html
	pageHTML string
	//go:embed fleetpage/page.css
	pageStyle string
	//go:embed fleetpage/page.js
	pageScript string
)

// pageText is the most characters of one piece of a host's text.
const pageText = 1000

// pageData is all that the page's script knows. page.js has the same types.
type pageData struct {
	overview
	// Written is in milliseconds since 1970.
	Written   int64                 `json:"written"`
	Bucket    string                `json:"bucket"`
	OnlyRing  string                `json:"onlyRing"`
	Newest    string                `json:"newest"`
	Commits   map[string]pageCommit `json:"commits"`
	Attention []topic               `json:"attention"`
	Intended  []topic               `json:"intended"`
	Changes   []topic               `json:"changes"`
	Rings     []ringProgress        `json:"rings"`
	Hosts     []pageHost            `json:"hosts"`
	// Details holds each line once, however many hosts share it.
	Details []detail `json:"details"`
}

type pageCommit struct {
	Subject string `json:"subject"`
	Byline  string `json:"byline"`
}

type pageHost struct {
	Name     string   `json:"name"`
	Standing standing `json:"standing"`
	Ring     string   `json:"ring"`
	Revision string   `json:"revision"`
	Reported string   `json:"reported"`
	// Details are indexes into pageData.Details.
	Details []int `json:"details"`
}

// fleetPage returns the whole page. What hosts have written is only in a block of JSON,
// from which the script makes text nodes. The policy lets nothing else run or load.
func fleetPage(v fleetView, onlyRing string) ([]byte, error) {
	data := newPageData(v, onlyRing)
	encoded, err := json.Marshal(data) // it escapes <, so no text can end the block
	if err != nil {
		return nil, err
	}
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'; "+
		"require-trusted-types-for 'script'; trusted-types 'none'", hashSource(pageScript), hashSource(pageStyle))
	var page bytes.Buffer
	_, err = strings.NewReplacer(
		"{{policy}}", policy, "{{style}}", pageStyle, "{{script}}", pageScript, "{{data}}", string(encoded),
		"{{headline}}", html.EscapeString(data.Headline), "{{written}}", html.EscapeString(localTime(v.now)),
	).WriteString(&page, pageHTML)
	return page.Bytes(), err
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func newPageData(v fleetView, onlyRing string) pageData {
	o := v.overview()
	data := pageData{
		overview: o, Written: v.now.UnixMilli(), Bucket: v.Bucket, OnlyRing: onlyRing, Newest: v.Newest, Commits: map[string]pageCommit{},
		Attention: o.attention, Intended: o.intended, Changes: o.changes, Rings: o.rings,
	}
	for revision, caption := range v.Commits {
		data.Commits[revision] = pageCommit{clipText(caption.Subject, pageText), clipText(byline(caption, v.now), pageText)}
	}
	index := map[detail]int{}
	for _, h := range v.Hosts {
		host := pageHost{Name: h.Host, Standing: v.standingOf(h), Ring: h.Ring, Revision: h.Revision, Reported: ago(h.Seen, v.now)}
		for _, d := range v.details(h) {
			d.Text = clipText(d.Text, pageText)
			if _, known := index[d]; !known {
				index[d], data.Details = len(data.Details), append(data.Details, d)
			}
			host.Details = append(host.Details, index[d])
		}
		data.Hosts = append(data.Hosts, host)
	}
	order := []standing{hostFailing, hostSilent, hostOnHold, hostBehind, hostCurrent}
	slices.SortStableFunc(data.Hosts, func(a, b pageHost) int { return slices.Index(order, a.Standing) - slices.Index(order, b.Standing) })
	return data
}

// writeFleetPage takes "-" for standard output.
func (c *cli) writeFleetPage(v fleetView, onlyRing, path string) error {
	page, err := fleetPage(v, onlyRing)
	switch {
	case err != nil:
	case path == "-":
		_, err = c.out.Write(page)
	default:
		err = replaceOutput(path, page)
	}
	if err != nil {
		return fmt.Errorf("cannot write the page to %s: %w", path, err)
	}
	if path != "-" {
		c.printf("Wrote %s: %s.\n", oneLine(path), v.overview().Headline)
	}
	return nil
}

// replaceOutput lets no browser or web server read half a file. What is no plain file,
// such as /dev/stdout, is written to and not replaced.
func replaceOutput(path string, data []byte) error {
	old, err := os.Lstat(path)
	if err == nil && !old.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	perms, existed := os.FileMode(0o666), err == nil
	if existed {
		perms = old.Mode().Perm()
	}
	staged := filepath.Join(filepath.Dir(path), ".hpt-agent-"+rand.Text())
	file, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perms)
	if err != nil {
		return errors.Unwrap(err) // the staged name means nothing to the user
	}
	defer os.Remove(staged)
	if _, err = file.Write(data); err == nil && existed {
		if owner, ok := old.Sys().(*syscall.Stat_t); ok {
			_ = file.Chown(-1, int(owner.Gid)) // only a member may keep the group
		}
		err = file.Chmod(perms)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(staged, path)
}
