package supermux

import (
	"context"
	"encoding/json"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/typed"
)

// Ask sends a prompt, waits for all the work that it causes, and returns the answer as a T.
//
// The answer's schema is that of T's JSON form: a field without omitempty is required, and a
// jsonschema tag describes it to the model. An answer that does not fit is sent back twice, and then
// the error is [api.ErrInvalidOutput]. Any other failed turn gives [Result.Err]. Like [Turn.Wait],
// Ask answers no requests, and the end of ctx stops only the waiting.
func Ask[T any](ctx context.Context, s *Session, prompt string) (T, error) {
	var answer T
	schema, err := typed.For[T]()
	if err != nil {
		return answer, api.Errorf(api.ErrInvalidInput, "%T has no JSON Schema: %v", answer, err)
	}
	result, err := s.Do(ctx, api.Message{Text: prompt, Schema: schema})
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(result.Output, &answer); err != nil {
		return answer, api.Errorf(api.ErrInvalidOutput, "the answer is not a %T: %v", answer, err)
	}
	return answer, nil
}

// Do sends a message and waits for all the work that it causes. Its error is also
// that of [Result.Err], so nil means that the turn ended well and its checks passed.
// Calls may still have been refused, which the result lists.
func (s *Session) Do(ctx context.Context, m api.Message) (Result, error) {
	turn, err := s.SendMessage(ctx, m)
	if err != nil {
		return Result{}, err
	}
	result, err := turn.WaitAll(ctx)
	if err != nil {
		return result, err
	}
	return result, result.Err()
}
