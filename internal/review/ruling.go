package review

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/supermux-go/supermux/permission"
)

// parseRuling takes one object with each of a ruling's keys at most once. A
// misspelt key must not turn a refusal into a pass.
func parseRuling(data []byte) (permission.Ruling, error) {
	malformed := fmt.Errorf(`its answer %.200q is not one object like {"decision":"deny","reason":"..."}`, bytes.TrimSpace(data))
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, _ := dec.Token(); open != json.Delim('{') || !json.Valid(data) {
		return permission.Ruling{}, malformed
	}
	var ruling permission.Ruling
	unread := map[string]*string{"decision": (*string)(&ruling.Decision), "reason": &ruling.Reason}
	for dec.More() {
		token, _ := dec.Token()
		key, _ := token.(string)
		if field := unread[key]; field == nil || dec.Decode(field) != nil {
			return permission.Ruling{}, malformed
		}
		delete(unread, key)
	}
	switch ruling.Decision {
	case "", permission.Allow, permission.Deny, permission.Undecided:
		return ruling, nil
	}
	return permission.Ruling{}, fmt.Errorf(`its decision %.40q is not "allow", "deny" or "ask"`, ruling.Decision)
}
