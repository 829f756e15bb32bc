package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

const busToken = "a-token-for-the-bus"

func listening(config supermux.Config) supermux.Options {
	return supermux.Options{Name: "desk", Config: config, Bus: supermux.BusOptions{Listen: "127.0.0.1:0", Token: busToken}}
}

func (r *rig) dialNATS() *nats.Conn {
	conn := must(nats.Connect(must(r.hub.Info(r.ctx)).Listen, nats.Token(busToken), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
	r.Cleanup(conn.Close)
	r.ok(conn.Flush())
	return conn
}

func TestASubscriberNeedsOnlyNATS(t *testing.T) {
	t.Parallel()
	o := listening(supermux.Config{})
	o.Env = []string{"NATS_TOKEN=" + busToken}
	r := newRig(t, o)
	if _, err := nats.Connect(must(r.hub.Info(r.ctx)).Listen); err == nil {
		t.Fatal("the listener takes a client with no token")
	}
	conn := r.dialNATS()
	requests := must(conn.SubscribeSync("supermux.*.events.*.permission-request"))
	r.ok(conn.Flush())
	ask := func(subject, body string) string {
		return string(must(conn.RequestWithContext(r.ctx, "supermux.desk."+subject, []byte(body))).Data)
	}

	// The command is too long for one message.
	s := r.create(supermux.SessionOptions{})
	turn := r.script(s, "write big "+strings.Repeat("x", 2<<20), "run touch got$NATS_TOKEN")
	for range 2 {
		var e event.Event
		r.ok(json.Unmarshal(must(requests.NextMsgWithContext(r.ctx)).Data, &e))
		request := e.Body.(event.PermissionRequest)
		equal(r, "options and category inline", len(request.Options) > 0 && request.ToolCall.Category != "", true)
		equal(r, "listed", strings.Contains(ask("requests.list", ""), request.RequestID), true)
		answer := "requests." + request.RequestID + ".answer"
		for _, step := range [][2]string{
			{`{"kind":`, `"code":"invalid_input"`}, {`{"knid":"allow_once"}`, `"code":"invalid_input"`},
			{`{"kind":"allow_once"}`, `"outcome":"answered"`}, {`{"kind":"reject_once"}`, `"code":"request_resolved"`},
		} {
			if reply := ask(answer, step[0]); !strings.Contains(reply, step[1]) {
				t.Fatalf("%s got %s", step[0], reply)
			}
		}
	}
	equal(r, "the SDK's request whole", len(r.request(turn).ToolCall.Diff) > 2<<20, true)
	r.wait(turn, event.ReasonOK)
	r.onDisk("big", "got")

	for subject, body := range map[string]string{
		"tokens.create":   `{"name":"mine"}`,
		"hub.stop":        ``,
		"sessions.create": `{"dir":"` + r.dir + `","env":["LD_PRELOAD=x"]}`,
	} {
		equal(r, subject+" forbidden", strings.Contains(ask(subject, body), `"code":"forbidden"`), true)
	}
	if _, err := conn.RequestWithContext(r.ctx, "supermux._.tokens.list", nil); err == nil {
		t.Fatal("a subscriber reaches the local side")
	}
}

func TestRolesOwnersAndFolders(t *testing.T) {
	t.Parallel()
	allowed := must(filepath.EvalSymlinks(t.TempDir()))
	r := newRig(t, supermux.Options{Config: supermux.Config{RemoteDirs: []string{allowed}}})
	s := r.create(supermux.SessionOptions{Owner: "ana"})
	turn := r.script(s, "run touch yes")
	id := r.request(turn).RequestID
	respond := func(user string, role api.Role, a permission.Answer) error {
		_, err := r.hub.As(user, role).Respond(r.ctx, id, a)
		return err
	}
	r.fails(respond("ana", api.Viewer, allow), api.ErrForbidden, "approver")
	r.fails(respond("ana", "local", allow), api.ErrForbidden, "")
	r.fails(respond("bo", api.Admin, allow), api.ErrForbidden, "belongs to ana")
	r.fails(respond("ana", api.Approver, always), api.ErrForbidden, "lasting")
	r.fails(respond("ana", api.Approver, permission.Answer{OptionID: permission.OptionAllowRun}), api.ErrForbidden, "lasting")
	r.onDisk()
	r.ok(respond("ana", api.Approver, allow))
	equal(r, "who answered", await[event.RequestResolved](r, turn, 0).By, "ana")

	admin := r.hub.As("bo", api.Admin)
	r.ok(os.Symlink(r.dir, filepath.Join(allowed, "link")))
	for _, o := range []supermux.SessionOptions{
		{Dir: r.dir}, {Dir: allowed + "/link"}, {Dir: allowed + "/link/.."}, {Dir: "/no/such"}, {Dir: allowed, Env: []string{}},
		{Dir: allowed, MCPServers: []api.MCPServer{{Name: "x", Command: []string{"sh"}}}},
	} {
		_, err := admin.Create(r.ctx, o)
		r.fails(err, api.ErrForbidden, "")
	}
	_, err := admin.Session(s.ID()).Send(r.ctx, "work where I may not")
	r.fails(err, api.ErrForbidden, allowed)
	must(must(admin.Create(r.ctx, supermux.SessionOptions{Dir: allowed})).Send(r.ctx, "work here"))
}

func TestLocalOnlyCannotBeLoosened(t *testing.T) {
	t.Parallel()
	r := newRig(t, listening(supermux.Config{Approvals: api.Approvals{LocalOnly: true}}))
	overTCP := must(supermux.Connect(r.ctx, supermux.ConnectOptions{Bus: supermux.BusOptions{URL: must(r.hub.Info(r.ctx)).Listen, Token: busToken}}))
	defer overTCP.Close(r.ctx)
	for _, remote := range []*supermux.Hub{overTCP, r.hub.As("ana", api.Admin)} {
		_, err := remote.Create(r.ctx, supermux.SessionOptions{Dir: r.dir, Permissions: level(permission.Auto)})
		r.fails(err, api.ErrForbidden, "local only")
		s := must(remote.Create(r.ctx, supermux.SessionOptions{Dir: r.dir}))
		request := r.request(r.script(s, "run touch no"))
		equal(r, "where to answer", request.AnswerOn, must(os.Hostname()))
		r.fails(s.Respond(r.ctx, request.RequestID, allow), api.ErrForbidden, "local only")
		_, err = s.SetPermissions(r.ctx, level(permission.Bypass))
		r.fails(err, api.ErrForbidden, "local only")
		must(r.hub.Respond(r.ctx, request.RequestID, deny))
	}
	r.onDisk()
}

func TestARevokedTokenEndsItsSubscriptions(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	r.create(supermux.SessionOptions{})
	secret := must(r.hub.CreateToken(r.ctx, api.Token{Name: "phone", Role: api.Viewer})).Secret
	equal(r, "the secret on disk", strings.Contains(string(must(os.ReadFile(filepath.Join(r.options.StateDir, "tokens.json")))), secret), false)
	r.restart()
	phone, token, err := r.hub.Authenticate(r.ctx, secret)
	r.ok(err)
	equal(r, "the user", token.User, "phone")
	var last error
	for e, err := range phone.Events(r.ctx, supermux.Filter{}) {
		if last = err; e.Seq == 2 {
			r.ok(r.hub.RevokeToken(r.ctx, "phone"))
		}
	}
	r.fails(last, api.ErrUnauthorized, "revoked")
	_, err = phone.Sessions(r.ctx)
	r.fails(err, api.ErrUnauthorized, "revoked")
}
