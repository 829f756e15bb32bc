package bus

import "context"

// widening is how much further back each look for the latest messages starts.
const widening = 8

// skipToLast moves the reader to the start of its Last messages. It looks near
// the end first, so the cost does not grow with the history.
func (r *reader) skipToLast(ctx context.Context) error {
	end, err := r.lastSelected(ctx)
	if err != nil || end <= r.After {
		return err
	}
	look := Query{Stream: r.Stream, Hub: r.Hub, Session: r.Session, Leaves: r.Leaves, Skim: r.Skim, After: end}
	for span := uint64(r.Last); look.After > r.After; span *= widening {
		look.After = end - min(span, end-r.After)
		var found []uint64
		counter := reader{conn: r.conn, Query: look, pass: func(d delivery) { found = append(found, d.streamSeq) }}
		if err := counter.readAlone(ctx); err != nil {
			return err
		}
		if len(found) >= r.Last {
			r.After, r.Exact = found[len(found)-r.Last]-1, false
			break
		}
	}
	return nil
}
