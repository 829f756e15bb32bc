package event

import (
	"bytes"
	"strconv"
)

// readAsWritten reads an envelope that is laid out just as MarshalJSON writes it,
// which saves two of the four passes that encoding/json makes over the body.
func readAsWritten(data []byte) (e Event, ok bool) {
	rest, ok := bytes.CutPrefix(data, []byte(`{"type":"`+envelopeType+`"`))
	if !ok {
		return e, false
	}
	e.SessionID, e.Agent = cutText(&rest, `,"sessionId":"`), cutText(&rest, `,"agent":"`)
	rest, ok = bytes.CutPrefix(rest, []byte(`,"seq":`))
	digits := bytes.IndexByte(rest, ',')
	if !ok || digits < 0 || rest[0] == '0' {
		return e, false
	}
	seq, err := strconv.ParseUint(string(rest[:digits]), 10, 64)
	e.Seq, rest = seq, rest[digits:]
	if err != nil || e.Time.UnmarshalText([]byte(cutText(&rest, `,"ts":"`))) != nil {
		return e, false
	}
	e.TurnID = cutText(&rest, `,"turnId":"`)
	e.SubagentID = cutText(&rest, `,"subagentId":"`)
	e.Cursor = cutText(&rest, `,"cursor":"`)
	rest, opens := bytes.CutPrefix(rest, []byte(`,"event":`))
	body, closes := bytes.CutSuffix(rest, []byte("}"))
	if delta, ok := readDelta(body); ok && opens && closes {
		e.Body = delta
		return e, true
	}
	decode := leadingKind(body)
	if !opens || !closes || decode == nil {
		return e, false
	}
	e.Body, err = decode(body)
	return e, err == nil
}

// cutText takes a field whose value needs no unescaping, if that comes next.
func cutText(data *[]byte, opening string) string {
	if len(*data) < len(opening) || string((*data)[:len(opening)]) != opening {
		return ""
	}
	rest := (*data)[len(opening):]
	for i, c := range rest {
		if c == '"' {
			*data = rest[i+1:]
			return string(rest[:i])
		} else if needsEscape(c) {
			break
		}
	}
	return ""
}

func needsEscape(c byte) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }

// leadingKind gives the decoder of a body that starts with a known kind.
func leadingKind(body []byte) decoder {
	return decoders[Kind(cutText(&body, `{"kind":"`))]
}
