package node

import (
	"encoding/json"
	"errors"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// A location names a node and its substrate. It is stored for removals, which have no config.
type location struct {
	Substrate stored[driver.Substrate] `json:"substrate"`
	Node      string                   `json:"node"`
}

func encodeLocation(host *step.Host, substrate driver.Substrate, node string) string {
	text, _ := json.Marshal(location{Substrate: store(host, substrate), Node: node}) // of plain structs
	return string(text)
}

func decodeLocation(host *step.Host, text string) (substrate driver.Substrate, node string, err error) {
	var n location
	if json.Unmarshal([]byte(text), &n) == nil {
		if substrate, ok := n.Substrate.load(host); ok {
			return substrate, n.Node, nil
		}
	}
	return substrate, "", errors.New("cannot tell which substrate it is on: the state's note of it is damaged; declare it again, then remove it")
}
