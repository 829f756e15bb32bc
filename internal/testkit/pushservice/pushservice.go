// Package pushservice plays both a Web Push service and the browser behind it. It checks
// the sender's signature (RFC 8292) and decrypts what it is sent (RFC 8291).
package pushservice

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// The parts of a body's header, in bytes.
const (
	saltEnd  = 16
	keyStart = 21
	keyEnd   = 86
)

var encoding = base64.RawURLEncoding

// Push is one message, as the browser would get it.
type Push struct {
	Header http.Header
	Data   string
	// SenderKey is the public key that it was signed with.
	SenderKey string
}

// Service has one subscription.
type Service struct {
	// Subscription is the JSON that the browser would give its page.
	Subscription string
	Pushes       chan Push
	// Refusal, if set, is the status of the next reply.
	Refusal atomic.Int32

	key  *ecdh.PrivateKey
	auth []byte
}

// Start runs a service on loopback until the test ends.
func Start(t *testing.T) *Service {
	s := &Service{Pushes: make(chan Push, 64), auth: []byte(rand.Text()[:16])}
	s.key, _ = ecdh.P256().GenerateKey(rand.Reader) // it fails only with no randomness
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the sender gave up
		}
		sender, signatureErr := signer(r)
		data, err := s.decrypt(body)
		if err := errors.Join(signatureErr, err); err != nil {
			t.Errorf("a push cannot be read: %v", err)
		}
		if status := s.Refusal.Swap(0); status != 0 {
			w.WriteHeader(int(status))
			return
		}
		s.Pushes <- Push{r.Header, data, sender}
		w.WriteHeader(http.StatusCreated)
	}))
	t.Cleanup(server.Close)
	s.Subscription = fmt.Sprintf(`{"endpoint":%q,"expirationTime":null,"keys":{"p256dh":%q,"auth":%q}}`,
		server.URL+"/push", encoding.EncodeToString(s.key.PublicKey().Bytes()), encoding.EncodeToString(s.auth))
	return s
}

func signer(r *http.Request) (string, error) {
	token, key, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Authorization"), "vapid t="), ", k=")
	parts := strings.Split(token, ".")
	point, _ := encoding.DecodeString(key)
	public, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
	if err != nil || len(parts) != 3 {
		return "", errors.New("it has no VAPID header")
	}
	claims, _ := encoding.DecodeString(parts[1])
	signature, _ := encoding.DecodeString(parts[2])
	half, sum := len(signature)/2, sha256.Sum256([]byte(parts[0]+"."+parts[1]))
	signed := ecdsa.Verify(public, sum[:], new(big.Int).SetBytes(signature[:half]), new(big.Int).SetBytes(signature[half:]))
	if !signed || !bytes.Contains(claims, []byte(`"aud":"http://`+r.Host+`"`)) {
		return "", errors.New("it is not signed for this service")
	}
	return key, nil
}

func (s *Service) decrypt(body []byte) (string, error) {
	if len(body) < keyEnd {
		return "", errors.New("it is too short")
	}
	salt, theirs := body[:saltEnd], body[keyStart:keyEnd]
	sender, err := ecdh.P256().NewPublicKey(theirs)
	if err != nil {
		return "", err
	}
	// With a valid key and these lengths, none of the steps can fail. A wrong key fails to open.
	shared, _ := s.key.ECDH(sender)
	secret, _ := hkdf.Key(sha256.New, shared, s.auth, "WebPush: info\x00"+string(s.key.PublicKey().Bytes())+string(theirs), 32)
	key, _ := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: aes128gcm\x00", 16)
	nonce, _ := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: nonce\x00", 12)
	block, _ := aes.NewCipher(key)
	seal, _ := cipher.NewGCM(block)
	padded, err := seal.Open(nil, nonce, body[keyEnd:], nil)
	return strings.TrimRight(string(padded), "\x00\x02"), err
}
