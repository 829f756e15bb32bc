package server

import (
	"cmp"
	"net/http"
	"reflect"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/server/internal/web"
)

// public is the role of a route that takes no token.
const public api.Role = ""

// route is both what is served and what the OpenAPI document says.
type route struct {
	// pattern is a method and a path, and name is the operation's id.
	pattern, name, summary string
	// role is the lowest one that may use the route. The hub enforces it; the server only checks for public.
	role       api.Role
	handler    handler
	parameters []parameter
}

type handler struct {
	// body and reply are the types that are read and written.
	body, reply reflect.Type
	// media is the reply's type, if that is not JSON.
	media   string
	maxBody int64
	serve   func(*call) error
}

type parameter struct{ in, name, kind, about string }

// typed is the handler of a function from a JSON body to a JSON reply.
func typed[Body, Reply any](do func(*call, Body) (Reply, error)) handler {
	return handler{body: reflect.TypeFor[Body](), reply: reflect.TypeFor[Reply](), serve: func(c *call) error {
		var body Body
		if err := c.decode(&body); err != nil {
			return err
		}
		reply, err := do(c, body)
		if err != nil {
			return err
		}
		if _, empty := any(reply).(none); empty {
			c.w.WriteHeader(http.StatusNoContent)
			return nil
		}
		return c.w.writeJSON(http.StatusOK, reply)
	}}
}

// raw is the handler of a function that writes its own reply.
func raw[Reply any](media string, serve func(*call) error) handler {
	return handler{body: reflect.TypeFor[none](), reply: reflect.TypeFor[Reply](), media: media, serve: serve}
}

func (h handler) upTo(maxBody int64) handler {
	h.maxBody = maxBody
	return h
}

func (s *Server) mount(routes []route) {
	methods := map[string][]string{}
	for _, rt := range routes {
		method, path, _ := strings.Cut(rt.pattern, " ")
		methods[path] = append(methods[path], method)
		s.handle(rt.pattern, func(c *call) error { return s.serveRoute(c, rt) })
	}
	for path, allowed := range methods {
		s.handle(path, func(c *call) error { return wrongMethod(c, allowed...) })
	}
	s.handle("/", servePage)
}

func (s *Server) handle(pattern string, serve func(*call) error) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := &call{ctx: r.Context(), w: w.(*response), r: r}
		if err := serve(c); err != nil {
			s.fail(c.w, r, err)
		}
	})
}

func (s *Server) serveRoute(c *call, rt route) error {
	c.w.route, c.maxBody = rt.pattern, maxPublicBody
	if rt.role != public {
		c.maxBody = cmp.Or(rt.handler.maxBody, maxBody)
		if err := s.authenticate(c); err != nil {
			return err
		}
		if err := c.readQuery(rt.parameters); err != nil {
			return err
		}
	}
	return rt.handler.serve(c)
}

// needsAdmin is for a route that would otherwise answer before the hub had checked the caller's role.
func (c *call) needsAdmin() error {
	if c.token.Role != api.Admin {
		return forbidden("the role %s may not do this; it takes a token with the role admin", c.token.Role)
	}
	return nil
}

func notFound(c *call) error {
	return api.Errorf(errNotFound, "there is nothing at %.200q; /openapi.json lists the routes", c.r.URL.Path)
}

func wrongMethod(c *call, allowed ...string) error {
	c.w.Header().Set("Allow", strings.Join(allowed, ", "))
	return api.Errorf(errMethodNotAllowed, "this path takes %s, not %.20s", strings.Join(allowed, " or "), c.r.Method)
}

func servePage(c *call) error {
	file, found := web.Find(c.r.URL.Path)
	switch {
	case !found:
		return notFound(c)
	case c.r.Method != http.MethodGet && c.r.Method != http.MethodHead:
		return wrongMethod(c, http.MethodGet)
	}
	c.w.route = "page"
	file.ServeHTTP(c.w, c.r)
	return nil
}
