package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// TLS is a tls block. Its files are PEM. An empty block trusts the system's certificate authorities.
type TLS struct {
	// CA holds the authorities to trust in place of the system's.
	// On a server, it makes a client certificate from one of them compulsory.
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
	// ServerName is the name that the server's certificate must carry, if not the host dialled.
	ServerName string `yaml:"server_name"`
	// InsecureSkipVerify accepts any server, so anyone on the path can read and alter the traffic.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
}

// Validate reports a block that contradicts itself. It opens no file.
func (t TLS) Validate() error {
	if (t.Cert == "") != (t.Key == "") {
		return errors.New("tls: cert and key go together; set both or neither")
	}
	if t.InsecureSkipVerify && t.CA != "" {
		return errors.New("tls: insecure_skip_verify would ignore ca; keep one")
	}
	return nil
}

// Client reads the files and returns the settings for dialling. A nil block gives nil.
func (t *TLS) Client() (*tls.Config, error) {
	if t == nil {
		return nil, nil // no block, no TLS
	}
	certificates, authorities, err := t.load()
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		Certificates:       certificates,
		RootCAs:            authorities,
		ServerName:         t.ServerName,
		InsecureSkipVerify: t.InsecureSkipVerify, // only when asked for by name
	}, nil
}

// Server reads the files and returns the settings for listening. A nil block gives nil.
func (t *TLS) Server() (*tls.Config, error) {
	if t == nil {
		return nil, nil // no block, no TLS
	}
	if t.Cert == "" {
		return nil, errors.New("tls: a server needs cert and key")
	}
	certificates, authorities, err := t.load()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: certificates, ClientCAs: authorities}
	if authorities != nil {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config, nil
}

func (t *TLS) load() (certificates []tls.Certificate, authorities *x509.CertPool, err error) {
	if t.Cert != "" {
		cert, certErr := readText(t.Cert)
		key, keyErr := readText(t.Key)
		if err := cmp.Or(certErr, keyErr); err != nil {
			return nil, nil, fmt.Errorf("tls: %w", err)
		}
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, nil, fmt.Errorf("tls: cert %s and key %s must be a matching, unencrypted PEM pair: %w", t.Cert, t.Key, err)
		}
		certificates = append(certificates, pair)
	}
	if t.CA != "" {
		data, err := readText(t.CA)
		if err != nil {
			return nil, nil, fmt.Errorf("tls: ca: %w", err)
		}
		authorities = x509.NewCertPool()
		if !authorities.AppendCertsFromPEM(data) {
			return nil, nil, fmt.Errorf("tls: ca: %s holds no certificate; it must be plain PEM text that begins -----BEGIN CERTIFICATE-----", t.CA)
		}
	}
	return certificates, authorities, nil
}
