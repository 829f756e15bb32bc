package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
)

const (
	maxBody       = 1 << 20
	maxPublicBody = 4 << 10
	// maxDrain is how much of an oversized body is passed over, for the sake of
	// clients that read no reply until they have sent everything.
	maxDrain     = 128 << 20
	bodyPatience = 2 * time.Minute
	maxLimit     = 10_000
)

// call is one request to a route.
type call struct {
	ctx   context.Context
	w     *response
	r     *http.Request
	query url.Values
	// hub acts for token. On a public route it is nil.
	hub     *supermux.Hub
	token   api.Token
	maxBody int64
}

// none stands for no body, in a request or in a reply.
type none struct{}

func (c *call) session() *supermux.Session { return c.hub.Session(c.r.PathValue("id")) }

// readQuery refuses what it does not know: a misspelt filter would select everything.
func (c *call) readQuery(known []parameter) (err error) {
	c.query, err = url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return invalid("the query cannot be read: %.200v", err)
	}
	var names []string
	for _, p := range known {
		if p.in == "query" {
			names = append(names, p.name)
		}
	}
	for name, values := range c.query {
		if len(names) == 0 {
			return invalid("this route takes no query, but got %.40q", name)
		} else if !slices.Contains(names, name) {
			return invalid("there is no query parameter %.40q; this route takes %s", name, strings.Join(names, ", "))
		} else if len(values) > 1 && name != "kinds" {
			return invalid("the query gives %s %d times; give it once", name, len(values))
		}
	}
	return nil
}

func (c *call) limit() (int, error) {
	if !c.query.Has("limit") {
		return 0, nil
	}
	limit, err := strconv.Atoi(c.query.Get("limit"))
	if err != nil || limit < 1 || limit > maxLimit {
		return 0, invalid("limit is %.40q; give a number from 1 to %d", c.query.Get("limit"), maxLimit)
	}
	return limit, nil
}

func tooLarge(what string, limit int64) error {
	return withStatus(http.StatusRequestEntityTooLarge, api.ErrLimitExceeded, "%s is over %d KiB; send less", what, limit>>10)
}

func (c *call) readBody() (body []byte, err error) {
	if c.r.ContentLength <= c.maxBody {
		body, err = io.ReadAll(io.LimitReader(c.r.Body, c.maxBody+1))
		if err != nil {
			return nil, invalid("the body did not arrive whole: %v", err)
		}
		if int64(len(body)) <= c.maxBody {
			_ = c.w.control.SetReadDeadline(time.Time{}) // the work itself may take longer
			return body, nil
		}
	}
	if c.hub != nil && c.r.Header.Get("Expect") == "" && c.r.ContentLength <= maxDrain {
		_, _ = io.CopyN(io.Discard, c.r.Body, maxDrain)
	}
	return nil, tooLarge("the body", c.maxBody)
}

// decode reads the body as JSON whatever its Content-Type, so that curl -d will do.
// No body is an empty object.
func (c *call) decode(into any) error {
	body, err := c.readBody()
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil || len(body) == 0 {
		return err
	}
	if !utf8.Valid(body) || body[0] != '{' {
		return invalid("the body must be a JSON object, in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return explainJSON(err)
	}
	if decoder.InputOffset() < int64(len(body)) {
		return invalid("text follows the body's JSON object; send one object")
	}
	return nil
}

func explainJSON(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.TrimPrefix(wrong.Field, "NewSession.")
		return invalid("%.80s must be %s, not this %.40s", field, jsonType(wrong.Type), wrong.Value)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return invalid("the body is not JSON: %v, at byte %d", syntax, syntax.Offset)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return invalid("the body is not JSON: it ends too soon")
	}
	return invalid("%.200s; /openapi.json describes the body", strings.TrimPrefix(err.Error(), "json: "))
}

func jsonType(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return jsonType(t.Elem())
	case kind == reflect.String, t == reflect.TypeFor[api.Duration]():
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct, kind == reflect.Map:
		return "an object"
	case kind == reflect.Float64:
		return "a number"
	}
	return "a whole number"
}
