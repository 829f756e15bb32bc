// Package wire is the format of the keeper's journal and of its protocol. Both
// are a preamble followed by checksummed records, so entries go from the disk
// to a hub as they are.
package wire

import (
	"errors"
	"hash/crc32"
	"sync"
)

// Version is that of the journal and of the protocol.
const Version = 1

// The magic strings that open a journal segment and a keeper's greeting.
const (
	JournalMagic  = "SMXJ"
	ProtocolMagic = "SMXK"
)

// Sizes in bytes.
const (
	PreambleSize = 8
	HeaderSize   = 25
	MaxBody      = 1 << 30
)

// Kind says what a record holds.
type Kind uint8

// Journal entries.
const (
	Stdout Kind = iota
	Stderr
	Commit
	Side
	SideGone
	Expired
	Exit
)

// Messages from a hub, which also sends Commit. A number travels in Seq.
const (
	Launch Kind = 64 + iota
	Attach
	Ack
	Trim
	Signal
	KillCommands
	Stop
	Release
)

// A keeper's replies to Launch and Attach.
const (
	Welcome Kind = 128 + iota
	Refused
)

// ErrCorrupt means that bytes are not what any keeper or hub wrote.
var ErrCorrupt = errors.New("corrupt record")

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// Header is what every record has.
type Header struct {
	Kind Kind
	Seq  uint64
	Time int64 // Unix nanoseconds
}

// Record is a parsed record. Body points into the parsed bytes.
type Record struct {
	Header
	Body []byte
}

// Preamble returns the bytes that open a segment or a connection.
func Preamble(magic string) []byte { return appendFixed([]byte(magic), Version, 4) }

// ParsePreamble returns the version that b announces.
func ParsePreamble(b []byte, magic string) (version uint64, ok bool) {
	if len(b) < PreambleSize || string(b[:4]) != magic {
		return 0, false
	}
	return fixed32(b[4:]), true
}

// Append adds to dst a record whose body is the parts, joined.
func Append(dst []byte, h Header, parts ...[]byte) []byte {
	start := len(dst)
	dst = Begin(dst, h)
	for _, part := range parts {
		dst = append(dst, part...)
	}
	Seal(dst[start:])
	return dst
}

// Begin adds a header to dst. The caller appends the body and calls Seal.
func Begin(dst []byte, h Header) []byte {
	dst = append(dst, 0, 0, 0, 0, 0, 0, 0, 0, byte(h.Kind))
	return appendFixed(appendFixed(dst, h.Seq, 8), uint64(h.Time), 8)
}

// Seal fills in a record's length and checksum.
func Seal(record []byte) {
	appendFixed(record[4:4], uint64(len(record)-HeaderSize), 4)
	appendFixed(record[:0], uint64(crc32.Checksum(record[4:], castagnoli())), 4)
}

// Size returns how long the record at the start of b is, as far as b shows.
func Size(b []byte) int {
	if len(b) < HeaderSize {
		return HeaderSize
	}
	return HeaderSize + int(min(fixed32(b[4:]), MaxBody+1))
}

// Parse reads the record at the start of b and returns its size, which is 0 if
// b does not hold all of it yet.
func Parse(b []byte) (Record, int, error) {
	size := Size(b)
	if size > HeaderSize+MaxBody {
		return Record{}, 0, ErrCorrupt
	}
	if len(b) < size {
		return Record{}, 0, nil
	}
	if uint64(crc32.Checksum(b[4:size], castagnoli())) != fixed32(b) {
		return Record{}, 0, ErrCorrupt
	}
	header := Header{Kind: Kind(b[8]), Seq: fixed64(b[9:]), Time: int64(fixed64(b[17:]))}
	return Record{header, b[HeaderSize:size:size]}, size, nil
}

func appendFixed(b []byte, v uint64, size int) []byte {
	return append(b, []byte{byte(v), byte(v >> 8), byte(v >> 16), byte(v >> 24), byte(v >> 32), byte(v >> 40), byte(v >> 48), byte(v >> 56)}[:size]...)
}

func fixed32(b []byte) uint64 {
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24
}

func fixed64(b []byte) uint64 { return fixed32(b) | fixed32(b[4:])<<32 }
