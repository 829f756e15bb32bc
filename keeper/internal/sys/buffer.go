// Package sys is the keeper's thin layer over the operating system: buffers
// outside the Go heap, non-blocking I/O and a poller.
package sys

import "syscall"

// ReadSize is how much one read takes at most.
const ReadSize = 64 << 10

// baseSize is address space: only the pages that are touched cost memory.
const baseSize = 4 * ReadSize

// Buffer is a queue of bytes in mapped memory, which goes back to the system at
// once where the Go heap would keep it for minutes. A slice of it is valid only
// until the next call that changes the buffer.
type Buffer struct {
	mem        []byte
	start, end int
}

// Len returns how many bytes are queued.
func (b *Buffer) Len() int { return b.end - b.start }

// Bytes returns the queued bytes.
func (b *Buffer) Bytes() []byte { return b.mem[b.start:b.end] }

// Room returns n writable bytes at the end of the queue. Extend keeps them.
func (b *Buffer) Room(n int) []byte {
	switch size := b.Len(); {
	case b.start >= size && size+n <= len(b.mem):
		b.start, b.end = 0, copy(b.mem, b.Bytes())
	case b.end+n > len(b.mem):
		b.remap(max(baseSize, 4*size+n))
	}
	return b.mem[b.end : b.end+n : b.end+n]
}

// Extend adds to the queue the first n bytes that Room returned.
func (b *Buffer) Extend(n int) { b.end += n }

// AddLine queues line and a newline.
func (b *Buffer) AddLine(line []byte) {
	room := b.Room(len(line) + 1)
	room[copy(room, line)] = '\n'
	b.Extend(len(room))
}

// Discard drops the first n bytes, and the memory that a large item needed.
func (b *Buffer) Discard(n int) {
	b.start += n
	if len(b.mem) > baseSize && b.Len() < ReadSize && n > 0 {
		b.Shrink()
	}
}

// Shrink gives back the memory that the queued bytes do not need.
func (b *Buffer) Shrink() {
	switch {
	case b.Len() == 0:
		b.Free()
	case b.Len() < ReadSize:
		b.remap(baseSize)
	}
}

// Free empties the buffer and gives back its memory. It can be used again.
func (b *Buffer) Free() {
	if b.mem != nil {
		_ = syscall.Munmap(b.mem)
	}
	*b = Buffer{}
}

func (b *Buffer) remap(size int) {
	mem, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		panic("supermux keeper: out of memory: " + err.Error())
	}
	end := copy(mem, b.Bytes())
	b.Free()
	b.mem, b.end = mem, end
}

// Fill reads once from fd. It returns how many bytes came, and whether more can.
func (b *Buffer) Fill(fd int) (n int, open bool) {
	n, err := Read(fd, b.Room(ReadSize))
	b.Extend(n)
	return n, n > 0 || Again(err)
}

// Drain writes to fd what it takes without blocking, and says if it can take more later.
func (b *Buffer) Drain(fd int) (open bool) {
	if b.Len() == 0 {
		return true
	}
	n, err := Write(fd, b.Bytes())
	b.Discard(n)
	return err == nil || Again(err)
}

// Again says whether err only means "not now".
func Again(err error) bool {
	errno, _ := err.(syscall.Errno) //nolint:errorlint // system calls return it bare, and this is the hot path
	return errno == syscall.EAGAIN || errno == syscall.EINTR
}

// Interest says what to wait for on a descriptor.
type Interest uint8

// Interests can be combined. A hang-up or an error counts as both.
const (
	Readable Interest = 1 << iota
	Writable
)

// Event says that a descriptor is ready.
type Event struct {
	FD    int
	Ready Interest
}
