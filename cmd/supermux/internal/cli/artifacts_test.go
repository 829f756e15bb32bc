package cli

import (
	"io"
	"testing"

	"github.com/supermux-go/supermux/internal/testkit/scratch"
)

func TestAnArtifactIsNotWrittenThroughASymlink(t *testing.T) {
	workspace, outside := scratch.New(t), scratch.New(t)
	outside.Write("kept", "mine")
	r := &report{artifacts: workspace.Path("out")}
	_, closeAll, err := new(app).openResults(r)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = closeAll() }()
	workspace.Sh("ln -s " + outside.Path("kept") + " out/" + patchFile + "; mv out moved; ln -s " + outside.Dir + " out")
	err = writeFile(r.folder, patchFile, func(w io.Writer) error {
		_, err := io.WriteString(w, "patch")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	outside.Expect(scratch.Contents{"kept": "mine"})
	scratch.At(t, workspace.Path("moved")).Expect(scratch.Contents{patchFile: "patch", "result.json": ""})
}
