package wire

// AppendUint adds a number, seven bits to a byte, lowest first.
func AppendUint(b []byte, v uint64) []byte {
	for ; v >= 0x80; v >>= 7 {
		b = append(b, byte(v)|0x80)
	}
	return append(b, byte(v))
}

// AppendText adds a length and that many bytes.
func AppendText[T string | []byte](b []byte, text T) []byte {
	return append(AppendUint(b, uint64(len(text))), text...)
}

// AppendList adds a count and that many texts.
func AppendList(b []byte, list []string) []byte {
	b = AppendUint(b, uint64(len(list)))
	for _, text := range list {
		b = AppendText(b, text)
	}
	return b
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// Fields reads a body. After a fault it returns zero values, and Err says so.
type Fields struct {
	Rest []byte
	Err  error
}

func (f *Fields) fail() { f.Rest, f.Err = nil, ErrCorrupt }

// Uint reads a number.
func (f *Fields) Uint() uint64 {
	var v uint64
	for i, c := range f.Rest[:min(len(f.Rest), 10)] {
		v |= uint64(c&0x7f) << (7 * i)
		if c < 0x80 {
			f.Rest = f.Rest[i+1:]
			return v
		}
	}
	f.fail()
	return 0
}

// count reads how many items follow. Each takes at least a byte.
func (f *Fields) count() int {
	n := f.Uint()
	if n > uint64(len(f.Rest)) {
		f.fail()
		return 0
	}
	return int(n)
}

// Bytes reads a text without copying it.
func (f *Fields) Bytes() []byte {
	n := f.count()
	if n == 0 {
		return nil
	}
	text := f.Rest[:n:n]
	f.Rest = f.Rest[n:]
	return text
}

// Text reads a text.
func (f *Fields) Text() string { return string(f.Bytes()) }

// List reads a list of texts.
func (f *Fields) List() []string {
	var list []string
	for n := f.count(); n > 0 && f.Err == nil; n-- {
		list = append(list, f.Text())
	}
	return list
}
