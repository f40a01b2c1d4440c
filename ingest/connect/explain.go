package connect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"syscall"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/gorilla/websocket"
	"github.com/twmb/franz-go/pkg/kerr"

	"weir/engine/report"
)

// Explain puts a failure to connect into words, with what to do about it. The remedy may be empty.
func Explain(err error) (cause, remedy string) {
	if topic, ok := errors.AsType[*TopicError](err); ok {
		cause, remedy = Explain(topic.Err)
		return topic.Topic + ": " + cause, remedy
	}
	if leader, ok := errors.AsType[*leaderError](err); ok {
		cause, _ = Explain(leader.err)
		return "the cluster names " + leader.address + " as the topic's broker, but " + cause,
			"make that address reachable from this gateway, or correct the broker's advertised.listeners"
	}
	for _, explain := range []func(error) (string, string){explainTLS, explainRefusal, explainNetwork} {
		if cause, remedy := explain(err); cause != "" {
			return cause, remedy
		}
	}
	return err.Error(), ""
}

// Problem is err, explained, as a problem of the named input or output.
func Problem(code, subject string, err error) report.Problem {
	cause, remedy := Explain(err)
	return report.Problem{Code: code, Subject: subject, Message: cause, Remedy: remedy}
}

func explainTLS(err error) (cause, remedy string) {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Sprintf("the server's certificate is valid from %s to %s, but this gateway's clock says %s",
				invalid.Cert.NotBefore.Format(time.DateOnly), invalid.Cert.NotAfter.Format(time.DateOnly), time.Now().Format(time.DateOnly)),
			"set the gateway's clock if it is wrong; otherwise renew the certificate"
	}
	if name, ok := errors.AsType[x509.HostnameError](err); ok {
		return "the server's certificate is not for " + name.Host, "connect by a name in the certificate, or set tls.server_name"
	}
	if has[x509.UnknownAuthorityError](err) || has[x509.SystemRootsError](err) {
		return "the server's certificate is not signed by an authority that this gateway trusts",
			"set tls.ca to the authority's certificate; for a public one, install the system's CA bundle"
	}
	if has[tls.RecordHeaderError](err) {
		return "the server does not speak TLS on this port", "use its TLS port, or connect without TLS"
	}
	// crypto/tls exports no type for an alert from the peer, only this operation name.
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return fmt.Sprintf("the server refused the TLS connection (%v)", op.Err),
			"set tls.cert and tls.key to a client certificate that the server trusts"
	}
	return "", ""
}

func explainRefusal(err error) (cause, remedy string) {
	switch {
	case isAny(err, packets.ErrorRefusedBadUsernameOrPassword, packets.ErrorRefusedNotAuthorised, kerr.SaslAuthenticationFailed):
		return "the server refused the login", "check username and password"
	case isAny(err, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		return "the server does not offer this SASL mechanism on this port", "check sasl.mechanism and the port"
	case errors.Is(err, packets.ErrorRefusedIDRejected):
		return "the broker refused the client id", "set client_id to one that it allows"
	case isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID):
		return "the topic does not exist", "create it, or correct its name"
	case errors.Is(err, websocket.ErrBadHandshake):
		return "the server refused the WebSocket connection", "check the port, and the url's path, which is often /mqtt"
	case isAny(err, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed):
		return "this user may not use the topic", "grant it access in Kafka's ACLs"
	}
	return "", ""
}

func explainNetwork(err error) (cause, remedy string) {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "the name lookup for " + lookup.Name + " failed", "check the name and this gateway's DNS, or use an IP address"
	}
	if has[*fs.PathError](err) {
		return err.Error(), "check the path, and that weir's user may read the file"
	}
	var at string
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Addr != nil {
		at = " at " + op.Addr.String()
	}
	netErr, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused" + at, "check the address and port, and that the server is running"
	case isAny(err, syscall.ENETUNREACH, syscall.EHOSTUNREACH):
		return "there is no route to the server" + at, "check the address and this gateway's network"
	case errors.Is(err, context.DeadlineExceeded), netErr != nil && netErr.Timeout():
		return "the server" + at + " did not answer in time", "check the address, the network and any firewall between"
	case HungUp(err):
		return "the server" + at + " closed the connection",
			"if it keeps doing so, check the password, and whether this port needs TLS, a client certificate or a login"
	}
	return "", ""
}

// HungUp reports whether err means that the server closed the connection.
func HungUp(err error) bool {
	return isAny(err, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE) || has[*websocket.CloseError](err)
}

func has[E error](err error) bool {
	var target E
	return errors.As(err, &target)
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}
