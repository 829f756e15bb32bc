// Package web holds the inbox page: plain ES modules and CSS, embedded in the binary.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"net/http"
	"path"
	"time"
)

//go:embed page
var files embed.FS

// contentTypes does not defer to the system's table, which may give modules a type browsers refuse.
var contentTypes = map[string]string{
	".html":        "text/html; charset=utf-8",
	".css":         "text/css; charset=utf-8",
	".js":          "text/javascript; charset=utf-8",
	".png":         "image/png",
	".webmanifest": "application/manifest+json",
	".svg":         "image/svg+xml",
}

// File is one of the page's files. None of them holds anything private.
type File struct {
	contentType string
	content     []byte
}

// Find gives the file at a URL's path. The page itself is at /.
func Find(name string) (File, bool) {
	if name == "/" {
		name = "/index.html"
	}
	contentType, served := contentTypes[path.Ext(name)]
	content, err := files.ReadFile("page" + name)
	return File{contentType, content}, served && err == nil
}

// ServeHTTP sends the file, unless the browser has it.
func (f File) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Embedded files have no date, so a hash tells the browser when a new binary changed one.
	sum := sha256.Sum256(f.content)
	w.Header().Set("ETag", `"`+hex.EncodeToString(sum[:12])+`"`)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Content-Type", f.contentType)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.content))
}
