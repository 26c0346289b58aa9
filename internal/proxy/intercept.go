package proxy

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// authority signs the certificates with which the proxy stands in for
// registries. Its key never leaves memory, and only one sandbox trusts it.
type authority struct {
	key  *ecdsa.PrivateKey
	cert *x509.Certificate
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Ralph's proxy"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return &authority{key, cert}, err
}

func (a *authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.cert.Raw})
}

func (a *authority) issue(host string) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "A registry, through Ralph's proxy"},
		NotBefore: a.cert.NotBefore, NotAfter: a.cert.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		// Having tunnelled to an IP address, npm checks the certificate for localhost.
		template.IPAddresses, template.DNSNames = []net.IP{ip}, []string{"localhost"}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, &key.PublicKey, a.key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// intercept serves a client that thinks itself connected to origin. Whatever
// Host header it sends, its requests go there.
func (p *Proxy) intercept(client net.Conn, origin *url.URL) {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	defer client.Close()
	server := newServer(ctx, func(w http.ResponseWriter, req *http.Request) {
		target := &url.URL{Scheme: origin.Scheme, Host: origin.Host, Path: req.URL.Path, RawPath: req.URL.RawPath, RawQuery: req.URL.RawQuery}
		if origin.Port() == "443" {
			target.Host = strings.TrimSuffix(origin.Host, ":443")
		}
		p.serveRegistry(w, req, target, false)
	})
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			cancel()
		}
	}
	_ = server.Serve(&singleListener{ctx: ctx, addr: client.LocalAddr(), conn: p.unwrap(client, origin)})
}

// unwrap ends the client's TLS. Some clients tunnel plain HTTP too, so the
// origin's scheme is set to that of the registry at its address.
func (p *Proxy) unwrap(client net.Conn, origin *url.URL) net.Conn {
	address := addressOf(origin)
	for _, r := range p.registries {
		if addressOf(r.url) == address && r.url.Scheme == "http" {
			origin.Scheme = "http"
			return client
		}
	}
	return tls.Server(client, &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return p.authority.issue(origin.Hostname()) },
	})
}

// singleListener yields one connection, and then waits for ctx.
type singleListener struct {
	ctx  context.Context
	addr net.Addr
	conn net.Conn
}

func (l *singleListener) Accept() (net.Conn, error) {
	if conn := l.conn; conn != nil {
		l.conn = nil
		return conn, nil
	}
	<-l.ctx.Done()
	return nil, net.ErrClosed
}

func (l *singleListener) Close() error   { return nil }
func (l *singleListener) Addr() net.Addr { return l.addr }
