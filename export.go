package supermux

import (
	"context"
	"io"

	"github.com/supermux-go/supermux/internal/transcript"
)

// Export writes the session's stored history as a Markdown transcript.
func (s *Session) Export(ctx context.Context, w io.Writer) error {
	info, err := s.Info(ctx)
	if err != nil {
		return err
	}
	return transcript.WriteMarkdown(w, info, s.History(ctx, 0))
}
