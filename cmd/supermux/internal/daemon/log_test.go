package daemon

import (
	"bytes"
	"os"
	"testing"
)

func TestTheLogIsBounded(t *testing.T) {
	file, err := openLog(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	log := boundedLog{file, file.Name()}
	for letter := byte('a'); letter <= 'z'; letter++ {
		if _, err := log.Write(bytes.Repeat([]byte{letter}, maxLog/4)); err != nil {
			t.Fatal(err)
		}
	}
	newer, _ := os.ReadFile(log.path)
	older, _ := os.ReadFile(log.path + ".1")
	if len(older) != maxLog || len(newer) != maxLog/2 || older[maxLog-1] != 'x' || newer[0] != 'y' {
		t.Errorf("the older part has %d bytes and the newer %d", len(older), len(newer))
	}
}
