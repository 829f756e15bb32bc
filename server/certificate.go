package server

import (
	"cmp"
	"crypto/tls"
	"os"
	"sync"
	"time"
)

// certificate is a key pair that follows its files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string

	mu       sync.Mutex
	pair     *tls.Certificate
	modified time.Time
}

func loadCertificate(certFile, keyFile string) (*certificate, error) {
	if cmp.Or(certFile, keyFile) == "" {
		return nil, nil
	} else if certFile == "" || keyFile == "" {
		return nil, invalid("TLS takes both a certificate and its key; give both files")
	}
	c := &certificate{certFile: certFile, keyFile: keyFile}
	if err := c.refresh(); err != nil {
		return nil, invalid("cannot use %s and %s for TLS: %v", certFile, keyFile, err)
	}
	return c, nil
}

func (c *certificate) current() *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.refresh() // halfway through a renewal, the old pair still serves
	return c.pair
}

func (c *certificate) refresh() error {
	info, err := os.Stat(c.certFile)
	if err != nil {
		return err
	}
	if unchanged := c.pair != nil && info.ModTime().Equal(c.modified); unchanged {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.pair, c.modified = &pair, info.ModTime()
	}
	return err
}
