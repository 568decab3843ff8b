package config

import "github.com/hpt-agent/hpt-agent/converge/internal/desired"

// A loop is a block, and the Hiera keys that its for_each or count has read.
type loop struct {
	*declaration
	keys []string
}

func (e *evaluator) noteLoop(d *declaration, r repetition) {
	if len(r.keys) > 0 {
		e.loops = append(e.loops, loop{d, r.hieraKeys()})
	}
}

// describeLoops comes once the steps are decoded.
func (l *inputLog) describeLoops(loops []loop) (described []desired.Loop) {
	if l == nil {
		return nil
	}
	for _, block := range loops {
		one := desired.Loop{Block: block.File + ": " + block.module.prefix + block.title(), Steps: block.steps()}
		for _, key := range block.keys {
			if l.hieraKeys[desired.HieraKey{Key: key, Found: true}] {
				one.Found = append(one.Found, key)
			} else {
				one.Missing = append(one.Missing, key)
			}
		}
		described = append(described, one)
	}
	return described
}

func (l loop) steps() (steps []*desired.Step) {
	add := func(p *part) {
		if p.node.valid {
			steps = append(steps, p.node.step)
		}
	}
	for _, p := range l.parts {
		add(p)
	}
	if l.call != nil {
		for _, instance := range l.call.instances {
			instance.eachPart(add)
		}
	}
	return distinct(steps)
}
