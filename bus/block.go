package bus

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/highwayhash"
)

// This file knows how JetStream lays out a stream on the disk, for the two jobs that the
// server cannot do: erasing many messages, and saving the rest of a damaged block.
//
// A block is a run of records. A record is its length (4 bytes), sequence (8), time (8) and
// subject's length (2), then the subject and the body, and last a checksum (8). Numbers
// are little-endian.
const (
	recordHead     = 22
	recordChecksum = 8
	flagHeaders    = 1 << 31
	flagErased     = 1 << 63
	flagTombstone  = 1 << 62
)

// block is one file of a stream.
type block struct {
	dir, stream string
	index       int
}

func (b block) path() string { return filepath.Join(b.dir, strconv.Itoa(b.index)+".blk") }

func streamsDir(stateDir string) string {
	return filepath.Join(stateDir, "bus", "jetstream", "$G", "streams")
}

// streamsIn lists the streams of a state folder's embedded server.
func streamsIn(stateDir string) (streams []string) {
	entries, _ := os.ReadDir(streamsDir(stateDir)) // there may be none yet
	for _, entry := range entries {
		streams = append(streams, entry.Name())
	}
	return streams
}

// blocksOf lists a stream's blocks, the oldest first.
func (s *Server) blocksOf(stream string) (blocks []block) {
	dir := filepath.Join(streamsDir(s.options.Dir), stream, "msgs")
	entries, _ := os.ReadDir(dir) // the stream may not exist
	for _, entry := range entries {
		if index, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".blk")); err == nil {
			blocks = append(blocks, block{dir, stream, index})
		}
	}
	slices.SortFunc(blocks, func(a, b block) int { return a.index - b.index })
	return blocks
}

// distrustIndex has the server count a stream's messages from its blocks, which it does on
// finding a block that its index lacks. Removing the index would lose the last sequence.
func (s *Server) distrustIndex(stream string) error {
	blocks := s.blocksOf(stream)
	if len(blocks) == 0 {
		return nil
	}
	extra := blocks[len(blocks)-1]
	extra.index++
	return os.WriteFile(extra.path(), nil, 0o600)
}

func (b block) hash() hash.Hash64 {
	key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", b.stream, b.index))
	sum, _ := highwayhash.New64(key[:]) // the key has the right length
	return sum
}

func (b block) startsBy(seq uint64) bool {
	first, known := b.first()
	return known && first <= seq
}

func (b block) startsAfter(seq uint64) bool {
	first, known := b.first()
	return known && first > seq
}

// first returns the sequence that the block starts with, unless that is a tombstone's.
func (b block) first() (seq uint64, known bool) {
	file, err := os.Open(b.path())
	if err != nil {
		return 0, false
	}
	defer file.Close()
	var head [recordHead]byte
	_, err = file.ReadAt(head[:], 0)
	seq = binary.LittleEndian.Uint64(head[4:])
	return seq &^ flagErased, err == nil && seq&flagTombstone == 0
}

type record []byte

// recordAt returns the record that data starts with, or nil if there is no whole one.
func recordAt(data []byte) record {
	if len(data) < recordHead {
		return nil
	}
	length := int(binary.LittleEndian.Uint32(data) &^ flagHeaders)
	if length > len(data) || length < record(data).bodyAt()+recordChecksum {
		return nil
	}
	return data[:length]
}

func (r record) seq() uint64 { return binary.LittleEndian.Uint64(r[4:]) }

func (r record) subjectEnd() int { return recordHead + int(binary.LittleEndian.Uint16(r[20:])) }

func (r record) subject() []byte { return r[recordHead:r.subjectEnd()] }

// bodyAt is past the length of the headers, which the checksum leaves out.
func (r record) bodyAt() int {
	if binary.LittleEndian.Uint32(r)&flagHeaders != 0 {
		return r.subjectEnd() + 4
	}
	return r.subjectEnd()
}

func (r record) checksum(sum hash.Hash64) []byte {
	sum.Reset()
	sum.Write(r[4:20])
	sum.Write(r.subject())
	sum.Write(r[r.bodyAt() : len(r)-recordChecksum])
	return sum.Sum(nil)
}

// blank keeps only the record's length and sequence.
func (r record) blank(sum hash.Hash64) {
	seq := r.seq()
	clear(r)
	binary.LittleEndian.PutUint32(r, uint32(len(r)))
	binary.LittleEndian.PutUint64(r[4:], seq|flagErased)
	copy(r[len(r)-recordChecksum:], r.checksum(sum))
}

func (r record) intact(sum hash.Hash64) bool {
	return bytes.Equal(r.checksum(sum), r[len(r)-recordChecksum:])
}
