// Subscriber answers requests with nothing but nats.go, as a program in any
// language can: it allows edits, and refuses everything else. The hub needs
// bus.listen and bus.token in its config.
//
//	NATS_TOKEN=... go run ./examples/subscriber -url nats://127.0.0.1:4222
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

type request struct {
	Event struct {
		RequestID string `json:"requestId"`
		Card      string `json:"card"`
		ToolCall  struct {
			Category string `json:"category"`
		} `json:"toolCall"`
	} `json:"event"`
}

func main() {
	url := flag.String("url", nats.DefaultURL, "the hub's listener, or its cluster")
	flag.Parse()
	conn, err := nats.Connect(*url, nats.Token(os.Getenv("NATS_TOKEN")), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := conn.Subscribe("supermux.*.events.*.permission-request", func(msg *nats.Msg) { answer(conn, msg) }); err != nil {
		log.Fatal(err)
	}
	if err := conn.Flush(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")
	select {}
}

func answer(conn *nats.Conn, msg *nats.Msg) {
	var r request
	if err := json.Unmarshal(msg.Data, &r); err != nil {
		log.Print(err)
		return
	}
	// Other cards are for edits outside the workspace, or of protected files.
	kind := "reject_once"
	if r.Event.ToolCall.Category == "edit" && r.Event.Card == "tool" {
		kind = "allow_once"
	}
	hub := strings.Split(msg.Subject, ".")[1]
	reply, err := conn.Request("supermux."+hub+".requests."+r.Event.RequestID+".answer", []byte(`{"kind":"`+kind+`"}`), 30*time.Second)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Printf("%s\n", reply.Data)
}
