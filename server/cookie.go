package server

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/supermux-go/supermux/api"
)

// keyHeader carries the key that the cookie is sealed with. A browser sends a
// host's cookies to all of its ports, and so to any server that an agent starts
// on 127.0.0.1. The page's storage, where the key is, belongs to one port.
const keyHeader = "Supermux-Cookie-Key"

// cookieName has the port in it, so that two servers on one host keep apart.
func cookieName(r *http.Request) string {
	return strings.TrimSuffix("supermux_"+(&url.URL{Host: r.Host}).Port(), "_")
}

func cookieSeal(r *http.Request) cipher.AEAD {
	key := sha256.Sum256([]byte(r.Header.Get(keyHeader)))
	block, _ := aes.NewCipher(key[:]) // neither fails with a key of this size
	seal, _ := cipher.NewGCMWithRandomNonce(block)
	return seal
}

func setCookie(c *call, secret string, maxAge int) {
	writeCookie(c, base64.RawURLEncoding.EncodeToString(cookieSeal(c.r).Seal(nil, nil, []byte(secret), nil)), maxAge)
}

func clearCookie(c *call) { writeCookie(c, "", -1) }

func writeCookie(c *call, value string, maxAge int) {
	http.SetCookie(c.w, &http.Cookie{
		Name: cookieName(c.r), Value: value, Path: "/", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: seenAsHTTPS(c.r),
	})
}

// readCookie gives the token in the request's cookie. It tries every cookie of
// that name, as a server on another port can add one that comes first.
func readCookie(r *http.Request) (secret string, err error) {
	cookies := r.CookiesNamed(cookieName(r))
	if len(cookies) > 0 {
		if err := checkCookieUse(r); err != nil {
			return "", err
		}
	}
	for _, cookie := range cookies {
		sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // a broken one does not open
		if secret, err := cookieSeal(r).Open(nil, nil, sealed, nil); err == nil {
			return string(secret), nil
		}
	}
	return "", api.Errorf(api.ErrUnauthorized, "send Authorization: Bearer TOKEN; make a token with `supermux token create NAME`")
}

// checkCookieUse must run after checkOrigin. A browser sends a cookie unasked, so a
// request that relies on one must show that it comes from the inbox itself.
func checkCookieUse(r *http.Request) error {
	site := r.Header.Get("Sec-Fetch-Site")
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	// Over plain HTTP a browser sends no Sec-Fetch-Site, but checkOrigin has accepted any Origin that it sent.
	originIsOurs := site == "" && r.Header.Get("Origin") != ""
	fromNoOtherSite := site == "" || site == "none"
	harmlessRead := reads && fromNoOtherSite
	if site == "same-origin" || originIsOurs || harmlessRead {
		return nil
	}
	return forbidden("the cookie is only for the inbox's own requests; send a bearer token instead")
}

// seenAsHTTPS reports whether the browser uses HTTPS, also if a proxy ends TLS before the server.
func seenAsHTTPS(r *http.Request) bool {
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://")
}
