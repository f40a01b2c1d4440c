package servertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"weir/ingest/connect"
)

// CA is a private certificate authority with two certificates, each as a ready tls block.
type CA struct {
	// Server is valid for 127.0.0.1 and localhost, and demands a client certificate.
	Server *connect.TLS
	// Client trusts Server and is trusted by it.
	Client *connect.TLS

	t    testing.TB
	dir  string
	file string
	root *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewCA makes an authority, with its files in a temporary folder.
func NewCA(t testing.TB) *CA {
	t.Helper()
	ca := &CA{t: t, dir: t.TempDir(), key: newKey(t)}
	ca.root = certificate("weir test authority", time.Now())
	ca.root.IsCA, ca.root.BasicConstraintsValid, ca.root.KeyUsage = true, true, x509.KeyUsageCertSign
	ca.file = ca.sign("ca.pem", ca.root, ca.key)
	ca.Server, ca.Client = ca.Issue("server", time.Now()), ca.Issue("client", time.Now())
	return ca
}

// Issue makes a loopback certificate that is valid for a day either side of around.
func (ca *CA) Issue(name string, around time.Time) *connect.TLS {
	ca.t.Helper()
	leaf, key := certificate(name, around), newKey(ca.t)
	leaf.DNSNames, leaf.IPAddresses = []string{"localhost"}, []net.IP{net.IPv4(127, 0, 0, 1)}
	leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	Must(ca.t, err)
	return &connect.TLS{CA: ca.file, Cert: ca.sign(name+".pem", leaf, key), Key: ca.write(name+".key", "PRIVATE KEY", der)}
}

// ServerConfig is Server, loaded for a listener inside the test.
func (ca *CA) ServerConfig() *tls.Config {
	ca.t.Helper()
	config, err := ca.Server.Server()
	Must(ca.t, err)
	return config
}

func (ca *CA) sign(file string, template *x509.Certificate, key *ecdsa.PrivateKey) string {
	der, err := x509.CreateCertificate(rand.Reader, template, ca.root, key.Public(), ca.key)
	Must(ca.t, err)
	return ca.write(file, "CERTIFICATE", der)
}

func (ca *CA) write(file, kind string, der []byte) string {
	return writeFile(ca.t, ca.dir, file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func certificate(name string, around time.Time) *x509.Certificate {
	const day = 24 * time.Hour
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: around.Add(-day), NotAfter: around.Add(day)}
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	return key
}
