package bus

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// link is a connection that a test watches and spoils.
type link struct {
	net.Conn
	total int
	// watch is told how much has been read, after each read.
	watch func(total int)
	// lose is the JetStream call that goes unanswered once.
	lose string
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if l.total += n; l.watch != nil {
		l.watch(l.total)
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	if call := []byte("$JS.API." + l.lose); l.lose != "" && bytes.Contains(p, call) {
		p, l.lose = bytes.Replace(p, call, []byte("nowhere."+l.lose), 1), ""
	}
	return l.Conn.Write(p)
}

// storeOne stores one event, and returns a function that reads it through a new connection.
func storeOne(t *testing.T, body []byte) (*Conn, func(context.Context, link) ([]byte, error)) {
	s := newStore(t)
	s.put("s", body)
	conn, server := s.conn, s.server
	if _, err := conn.nats.SubscribeSync("nowhere.>"); err != nil {
		t.Fatal(err)
	}
	return conn, func(ctx context.Context, through link) ([]byte, error) {
		conn, err := DialShared(func() (_ net.Conn, err error) {
			l := through
			l.Conn, err = server.InProcessConn()
			return &l, err
		})
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		for stored, err := range conn.Read(ctx, Query{Stream: Events, Hub: "h", Session: "s", Last: 1, Follow: true}) {
			return stored.Data, err
		}
		return nil, errors.New("the reading ended with nothing")
	}
}

func TestAReadingThatIsCutShortInALargeBodySaysSoAtOnce(t *testing.T) {
	t.Parallel()
	_, read := storeOne(t, make([]byte, 4<<20))
	patient, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var readers sync.WaitGroup
	for i := range 16 {
		readers.Go(func() {
			ctx, cancel := context.WithCancel(patient)
			defer cancel()
			_, err := read(ctx, link{watch: func(total int) {
				if total > (i+1)*128<<10 {
					cancel()
				}
			}})
			if !errors.Is(err, context.Canceled) || patient.Err() != nil {
				t.Errorf("got %v, and the wait for it gave %v", err, patient.Err())
			}
		})
	}
	readers.Wait()
}

func TestAReadingOutlastsABadLink(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out JetStream calls")
	}
	t.Parallel()
	body := bytes.Repeat([]byte("slow"), 1<<19)
	_, read := storeOne(t, body)
	dated, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	undated, stop := context.WithCancel(t.Context())
	defer stop()
	context.AfterFunc(dated, stop)
	var readers sync.WaitGroup
	try := func(ctx context.Context, fault string, through link) {
		readers.Go(func() {
			if got, err := read(ctx, through); err != nil || !bytes.Equal(got, body) {
				t.Errorf("%s: %d bytes of %d arrived: %v", fault, len(got), len(body), err)
			}
		})
	}
	began, perByte := time.Now(), (apiTimeout+time.Second)/time.Duration(len(body))
	try(undated, "a slow link", link{watch: func(total int) { time.Sleep(time.Until(began.Add(time.Duration(total) * perByte))) }})
	for _, call := range []string{"STREAM.INFO.SUPERMUX", "CONSUMER.CREATE.SUPERMUX", "STREAM.INFO.OBJ", "CONSUMER.CREATE.OBJ"} {
		try(dated, "losing "+call, link{lose: call})
	}
	readers.Wait()
}

func TestABodyThatHasPartlyAgedOutIsMarked(t *testing.T) {
	t.Parallel()
	conn, read := storeOne(t, make([]byte, 2<<20))
	stream, err := conn.js.Stream(t.Context(), "OBJ_"+objectBucket("h"))
	if err != nil {
		t.Fatal(err)
	}
	if stream.CachedInfo().Config.AllowDirect {
		t.Error("any replica may say whether a body is there")
	}
	for _, keep := range []uint64{5, 1} { // the last message describes the object
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var data []byte
		if err = stream.Purge(ctx, jetstream.WithPurgeKeep(keep)); err == nil {
			data, err = read(ctx, link{})
		}
		if !bytes.Contains(data, []byte(codeBodyGone)) {
			t.Fatalf("with %d messages left: %.200q, %v", keep, data, err)
		}
	}
}

func TestAFollowerThatPanicsLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	conn, _ := storeOne(t, []byte("{}"))
	defer func() {
		if f := conn.fanOf("h"); recover() == nil || f.followers != 0 || len(f.lone) != 0 {
			t.Errorf("%d followers are counted, and %d kept", f.followers, len(f.lone))
		}
	}()
	for range conn.Read(t.Context(), Query{Stream: Events, Hub: "h", Session: "s", Follow: true}) {
		panic("as an HTTP handler may")
	}
}
