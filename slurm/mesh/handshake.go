package mesh

import (
	"bufio"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"
)

// The handshake never changes, so that all versions get as far as comparing
// their hellos. The two ends send, in this order:
//
//	both:     magic, nonce
//	dialer:   HMAC(secret, "dial", both nonces, TLS session)
//	acceptor: HMAC(secret, "accept", the same), or zeros if the first was wrong
//	both:     hello
//
// The acceptor thus shows a stranger nothing that depends on the secret.
const (
	magic      = "cksvd\x00\r\n"
	nonceBytes = 32
)

var (
	errStranger = errors.New("what answers there is no cksvd rank")
	errSecret   = errors.New("the secret there is another")
)

// tlsConfig trusts any certificate. The proofs of the secret cover the session's
// keys instead, so a man in the middle, who has two sessions, cannot relay them.
var tlsConfig = sync.OnceValues(func() (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	template := new(x509.Certificate)
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		InsecureSkipVerify:     true,
		SessionTicketsDisabled: true,
		// Small first records help browsers, and cost long messages system calls.
		DynamicRecordSizingDisabled: true,
	}, err
})

// encrypt returns a TLS connection over conn, and a value unique to its session.
func encrypt(conn net.Conn, dialer bool) (net.Conn, []byte, error) {
	config, err := tlsConfig()
	if err != nil {
		return nil, nil, err
	}
	secure := tls.Server(conn, config)
	if dialer {
		secure = tls.Client(conn, config)
	}
	if err := secure.Handshake(); err != nil {
		return nil, nil, err
	}
	state := secure.ConnectionState()
	session, err := state.ExportKeyingMaterial("EXPORTER-Channel-Binding", nil, 32) // RFC 9266
	return secure, session, err
}

// authenticate has both ends prove that they know the secret.
func (c *Config) authenticate(raw net.Conn, dialer bool) (*link, error) {
	s := newSocket(raw)
	var conn net.Conn = s
	var session []byte
	if c.Encrypt {
		var err error
		if conn, session, err = encrypt(s, dialer); err != nil {
			return nil, err
		}
	}
	mine, theirs := make([]byte, len(magic)+nonceBytes), make([]byte, len(magic)+nonceBytes)
	rand.Read(mine[copy(mine, magic):])
	if err := sendThenRead(conn, mine, theirs); err != nil {
		return nil, err
	}
	if string(theirs[:len(magic)]) != magic {
		return nil, errStranger
	}
	proof := func(role string, dialers, acceptors []byte) []byte {
		mac := hmac.New(sha256.New, c.Secret)
		for _, part := range [][]byte{[]byte(role), dialers, acceptors, session} {
			mac.Write(part)
		}
		return mac.Sum(nil)
	}
	got := make([]byte, sha256.Size)
	if dialer {
		if err := sendThenRead(conn, proof("dial", mine, theirs), got); err != nil {
			return nil, err
		}
		if !hmac.Equal(got, proof("accept", mine, theirs)) {
			return nil, errSecret
		}
	} else {
		if _, err := io.ReadFull(conn, got); err != nil {
			return nil, err
		}
		if !hmac.Equal(got, proof("dial", theirs, mine)) {
			_, _ = conn.Write(make([]byte, sha256.Size)) // a courtesy to a mistaken user
			return nil, errSecret
		}
		if _, err := conn.Write(proof("accept", theirs, mine)); err != nil {
			return nil, err
		}
	}
	return &link{socket: s, reader: bufio.NewReader(conn), writer: conn}, nil
}

func sendThenRead(conn net.Conn, out, in []byte) error {
	if _, err := conn.Write(out); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, in)
	return err
}

// greet swaps hellos on an authenticated link.
func (l *link) greet(mine *hello) error {
	if _, err := l.writer.Write(jsonFrame(kindHello, mine)); err != nil {
		return err
	}
	k, payload, err := readFrame(l.reader)
	if err != nil {
		return err
	}
	if k != kindHello {
		return errStranger
	}
	return json.Unmarshal(payload, &l.peer)
}
