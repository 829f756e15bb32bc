package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// The artifacts, beside the result.
const (
	eventsFile     = "events.jsonl"
	transcriptFile = "transcript.md"
	patchFile      = "changes.patch"
)

// resultJSON is what --result writes. Every key is always there, so that a script need not test for one.
type resultJSON struct {
	SessionID string          `json:"sessionId"`
	TurnID    string          `json:"turnId"`
	Agent     string          `json:"agent"`
	Model     string          `json:"model"`
	Reason    event.Reason    `json:"reason"`
	Text      string          `json:"text"`
	Output    json.RawMessage `json:"output"`
	Refusals  []event.Refusal `json:"refusals"`
	Usage     event.Usage     `json:"usage"`
	Changes   *event.Changes  `json:"changes"`
	Checks    []event.Check   `json:"checks"`
	Error     *event.Error    `json:"error"`
}

func writeResult(w io.Writer, r supermux.Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(resultJSON{
		SessionID: r.SessionID, TurnID: r.TurnID, Agent: r.Agent, Model: r.Model, Reason: r.Reason, Text: r.Text, Output: r.Output,
		Refusals: append([]event.Refusal{}, r.Refusals...), Usage: r.Usage, Changes: r.Changes,
		Checks: append([]event.Check{}, r.Checks...), Error: r.Error,
	})
}

// report is --result and --artifacts, and what is to go there.
type report struct {
	path, artifacts string
	// folder is the artifacts', opened before the turn. It may lie in the workspace, where
	// an agent can leave a symlink that would lead these writes out of its sandbox.
	folder *os.Root
	// results has one for each turn that was followed.
	results []supermux.Result
}

func (r *report) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.path, "result", "", "write the result as JSON to `FILE`, or with - to stdout, also on failure")
	cmd.Flags().StringVar(&r.artifacts, "artifacts", "", "write the result, the patch, the events and a transcript into `DIR`")
}

func (r *report) wanted() bool { return r.path != "" || r.artifacts != "" }

// keepStdoutFor sends the agent's messages to stderr if the result is to have stdout to itself.
func (f *follower) keepStdoutFor(r *report) {
	if r.path == "-" {
		f.log.Text = f.log.Notes
	}
}

// reporting runs a command's work, and writes the results however that ends. The files
// are emptied first, so that no earlier result can be taken for this one.
func (a *app) reporting(r *report, work func() error) error {
	outputs, closeAll, err := a.openResults(r)
	if err != nil {
		return errors.Join(err, closeAll())
	}
	err = work()
	if err != nil && len(r.results) == 0 {
		r.results = append(r.results, failed(supermux.Result{}, err))
	}
	var writeErr error
	for _, result := range r.results {
		writeErr = cmp.Or(writeErr, writeResult(io.MultiWriter(outputs...), result))
	}
	if writeErr = cmp.Or(writeErr, closeAll()); writeErr != nil {
		return api.Errorf(api.ErrInternal, "cannot write the result: %v", writeErr)
	}
	return err
}

func (a *app) openResults(r *report) (outputs []io.Writer, closeAll func() error, err error) {
	var files []io.Closer
	closeAll = func() (err error) {
		for _, file := range files {
			err = cmp.Or(err, file.Close())
		}
		return err
	}
	if r.artifacts != "" {
		if err = os.MkdirAll(r.artifacts, 0o777); err == nil {
			r.folder, err = os.OpenRoot(r.artifacts)
		}
		if err != nil {
			return nil, closeAll, usagef("--artifacts: %v", err)
		}
		files = append(files, r.folder)
		for _, name := range []string{eventsFile, transcriptFile, patchFile} {
			_ = r.folder.Remove(name) // an earlier run may have left one
		}
		file, err := createAfresh(r.folder, "result.json")
		if err != nil {
			return nil, closeAll, usagef("cannot write the result: %v", err)
		}
		files, outputs = append(files, resultFile{file}), append(outputs, file)
	}
	if r.path == "-" {
		outputs = append(outputs, a.screen.stdout())
	} else if r.path != "" {
		file, err := os.Create(r.path)
		if err != nil {
			return nil, closeAll, usagef("cannot write the result: %v", err)
		}
		files, outputs = append(files, resultFile{file}), append(outputs, file)
	}
	return outputs, closeAll, nil
}

// resultFile is opened before the agent starts, which may then delete it, as git clean does.
type resultFile struct{ *os.File }

func (f resultFile) Close() error {
	opened, err := f.Stat()
	present, presentErr := os.Stat(f.Name())
	if err == nil && (presentErr != nil || !os.SameFile(opened, present)) {
		err = fmt.Errorf("%s was deleted or replaced during the turn; give a place outside the workspace", f.Name())
	}
	return cmp.Or(f.File.Close(), err)
}

// failed is the result of a turn that could not be started, or followed to its end.
func failed(result supermux.Result, err error) supermux.Result {
	result.Reason = event.ReasonError
	if exit, ok := errors.AsType[*exitError](err); ok && exit.cause != nil {
		err = exit.cause
		if exit.code == exitInterrupted {
			result.Reason = event.ReasonInterrupted
		}
	}
	result.Error = api.AsError(err, api.ErrInternal).Event()
	return result
}

// collect keeps the result of a turn that showTurn has followed, and writes its artifacts.
func (a *app) collect(r *report, s *supermux.Session, turn *supermux.Turn, shown error) error {
	if !r.wanted() {
		return shown
	}
	result := supermux.Result{SessionID: s.ID(), TurnID: turn.ID()}
	_, ended := errors.AsType[*exitError](shown)
	if shown != nil && !ended {
		r.results = append(r.results, failed(result, shown))
		return shown
	}
	whole, err := turn.WaitAll(a.life)
	if err != nil {
		r.results = append(r.results, failed(result, err))
		return cmp.Or(shown, err)
	}
	r.results = append(r.results, whole)
	return cmp.Or(a.writeArtifacts(a.life, r.folder, s), shown)
}

func (a *app) writeArtifacts(ctx context.Context, folder *os.Root, s *supermux.Session) error {
	if folder == nil {
		return nil
	}
	err := cmp.Or(
		writeFile(folder, eventsFile, func(w io.Writer) error { return writeEvents(w, s.History(ctx, 0)) }),
		writeFile(folder, transcriptFile, func(w io.Writer) error { return s.Export(ctx, w) }),
	)
	if err != nil {
		return api.Errorf(api.ErrInternal, "cannot write the artifacts: %v", err)
	}
	// A patch that is not known must not look like an empty one, so it is left out.
	diff, err := s.Diff(ctx, api.DiffOptions{})
	if err != nil {
		a.notef("The artifacts have no patch: %s", api.AsError(err, api.ErrInternal).Message)
		return nil
	}
	return writeFile(folder, patchFile, func(w io.Writer) error {
		_, err := w.Write(append([]byte(diff.Patch), diff.PatchBase64...))
		return err
	})
}

func writeEvents(w io.Writer, events eventSeq) error {
	for e, err := range events {
		if err == nil {
			err = writeEvent(w, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// createAfresh replaces whatever has the name, and never writes through a link.
func createAfresh(folder *os.Root, name string) (*os.File, error) {
	_ = folder.Remove(name) // creating it says if that mattered
	return folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func writeFile(folder *os.Root, name string, write func(io.Writer) error) error {
	file, err := createAfresh(folder, name)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	return cmp.Or(write(buffered), buffered.Flush(), file.Close())
}

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "export ID", Short: "Print a session as a Markdown transcript",
		Example: "  supermux export s4k > transcript.md",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			if !a.json {
				return s.Export(ctx, a.screen.stdout())
			}
			var text strings.Builder
			if err := s.Export(ctx, &text); err != nil {
				return err
			}
			return a.printJSON(struct {
				SessionID string `json:"sessionId"`
				Markdown  string `json:"markdown"`
			}{s.ID(), text.String()})
		}),
	}
}
