package config_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

type engineSubstrate struct {
	step.Self
	Host string `hpt:"host" default:"unix:///default"`
}

type netStep struct {
	unchanging
	step.Self
	CIDR string `hpt:"cidr,required"`
}

// netData finds every network but the one called missing.
type netData struct {
	step.Self
	Name string `hpt:"name,required"`
	CIDR string `hpt:"cidr,computed"`
}

func (n *netData) Read(context.Context) error {
	if n.CIDR = "10.9.0.0/24"; n.Name == "missing" {
		return errors.New("there is no such network")
	}
	return nil
}

type linkBlock struct {
	Name string         `hpt:"name,label,required,unique"`
	Net  step.Reference `hpt:"net,required" to:"net,data.net"`
	IP   string         `hpt:"ip"`
}

type portBlock struct {
	Target   int    `hpt:"target,required"`
	Protocol string `hpt:"protocol" enum:"tcp,udp" default:"tcp"`
}

type taskBlock struct {
	Type     string            `hpt:"type,label" default:"run"`
	Env      map[string]string `hpt:"env"`
	Src      *content.Ref      `hpt:"src"`
	Password string            `hpt:"password,secret"`
}

type providerBlocks struct {
	Engine *struct {
		Command []string `hpt:"command"`
	} `hpt:"engine"`
	VM *struct {
		Kernel step.Reference `hpt:"kernel,required,orpath" to:"box"`
	} `hpt:"vm"`
}

type boxStep struct {
	unchanging
	step.Self
	Substrate step.Reference `hpt:"substrate" to:"substrate"`
	Links     []linkBlock    `hpt:"link" ignore:"links"`
	Ports     []portBlock    `hpt:"port"`
	Tasks     []taskBlock    `hpt:"task"`
	Provider  providerBlocks `hpt:"provider,choice"`
}

func (b *boxStep) Validate() (err error) {
	for i, link := range b.Links {
		if _, fault := netip.ParseAddr(link.IP); link.IP != "" && fault != nil {
			err = errors.Join(err, step.Invalid(fmt.Sprintf("link[%d].ip", i), "it is no address"))
		}
	}
	if engine := b.Provider.Engine; engine != nil && len(engine.Command) > 2 {
		err = errors.Join(err, step.Invalid("provider.engine.command", "it is too long"))
	}
	return err
}

func surveyBoxes(resources []step.Step) (err error) {
	taken := map[string]string{}
	for _, resource := range resources {
		box, ok := resource.(*boxStep)
		for i := 0; ok && i < len(box.Links); i++ {
			ip := box.Links[i].IP
			if other := taken[ip]; ip != "" && other != "" {
				err = errors.Join(err, step.InvalidIn(box, fmt.Sprintf("link[%d].ip", i), other+" has it too"))
			}
			taken[ip] = box.Address
		}
	}
	return err
}

func withResources(options *config.Options) {
	prune := func(step.Orphan) step.Step { return nil }
	options.Kinds = append(options.Kinds,
		&step.Kind{Name: "net", New: func() step.Declared { return &netStep{} }, Resource: true, Prune: prune, Data: func() step.DataSource { return &netData{} }},
		&step.Kind{
			Name: "box", New: func() step.Declared { return &boxStep{} }, Resource: true, Prune: prune, CrossValidate: surveyBoxes,
			Substrates: []step.Substrate{{Type: "engine", New: func() step.Identified { return &engineSubstrate{} }}},
		},
		&step.Kind{Name: "check", New: func() step.Declared { return &serviceStep{} }, HealthCheck: true},
	)
}

func compileResources(t fataler, files repo) *desired.State {
	t.Helper()
	options := files.options()
	withResources(&options)
	return mustCompile(t, options)
}

// lan takes three lines, so what follows it starts on line 4.
const (
	lan     = "resource \"net\" \"lan\" {\ncidr = \"10.0.0.0/24\"\n}\n"
	lanStep = `net.lan cidr="10.0.0.0/24"`
)
