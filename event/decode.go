package event

import (
	"encoding/json"
	"fmt"
)

// A decoder reads the JSON of one kind of body.
type decoder func([]byte) (Body, error)

// row is a kind's place in the table.
type row struct {
	zero   Body
	decode decoder
}

func rowOf[B Body]() row {
	var zero B
	return row{zero, func(data []byte) (Body, error) {
		var b B
		if err := json.Unmarshal(data, &b); err != nil {
			return nil, fmt.Errorf("reading a %s event: %w", b.Kind(), err)
		}
		return b, nil
	}}
}

var decoders = func() map[Kind]decoder {
	byKind := make(map[Kind]decoder, len(table))
	for _, r := range table {
		byKind[r.zero.Kind()] = r.decode
	}
	return byKind
}()

func decodeBody(data json.RawMessage) (Body, error) {
	if len(data) == 0 || string(data) == "null" {
		return nil, nil
	}
	if decode := leadingKind(data); decode != nil {
		return decode(data)
	}
	var tag struct {
		Kind Kind `json:"kind"`
	}
	if err := json.Unmarshal(data, &tag); err != nil {
		return nil, err
	}
	if decode := decoders[tag.Kind]; decode != nil {
		return decode(data)
	}
	return Unknown{Name: tag.Kind, JSON: data}, nil
}
