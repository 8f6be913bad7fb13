package bus

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
)

// A call is a stream of bytes: the request, then the reply. The caller sends frames
// that say how far along that stream it is, with the next part of the request while
// there is one. Each is answered with a verdict, and at last with the next part of
// the reply.

// MaxRequest is the size of the largest request, and so of the largest study.
const MaxRequest = 1 << 30

const (
	protocolHeader  = "Bip-Protocol"
	callHeader      = "Bip-Call"
	verbHeader      = "Bip-Verb"
	positionHeader  = "Bip-Position"
	sizeHeader      = "Bip-Size" // of the whole request, or of the whole reply
	signatureHeader = "Bip-Signature"
	verdictHeader   = "Bip-Verdict"
)

type verdict string

const (
	goOn     verdict = "go-on"   // send the next part, or ask again for the reply
	answered verdict = "reply"   // here is a part of the reply
	failed   verdict = "error"   // here is the handler's error
	invalid  verdict = "invalid" // likewise, and the request is at fault
	refused  verdict = "refused" // here is why the credentials or the version will not do
	unknown  verdict = "unknown" // the start of this call was lost
)

type frame struct {
	call, verb     string
	position, size int
	part           []byte
}

// partSize leaves room for headers, and lets heartbeats in between the parts.
func partSize(conn *nats.Conn) int { return int(min(conn.MaxPayload()/2, 512<<10)) }

// signature is the GMAC of the part, which is several times as fast as an HMAC. Its key is the
// HMAC of the rest of the frame. Each attempt at a call has a random name, so no key signs two
// different parts, and the nonce can be fixed.
func (f frame) signature(secret string) string {
	key := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(key, "%q %q %d %d %d", f.call, f.verb, f.position, f.size, len(f.part))
	block, _ := aes.NewCipher(key.Sum(nil)) // neither fails with a key of 32 bytes
	gcm, _ := cipher.NewGCM(block)
	return hex.EncodeToString(gcm.Seal(nil, make([]byte, gcm.NonceSize()), nil, f.part))
}

func (f frame) message(subject, secret string) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: f.part, Header: nats.Header{
		protocolHeader:  {strconv.Itoa(Protocol)},
		callHeader:      {f.call},
		verbHeader:      {f.verb},
		positionHeader:  {strconv.Itoa(f.position)},
		sizeHeader:      {strconv.Itoa(f.size)},
		signatureHeader: {f.signature(secret)},
	}}
}

// readFrame returns the frame in a message, or the reason to refuse it.
func readFrame(message *nats.Msg, secret string) (frame, error) {
	header := message.Header
	if protocol := header.Get(protocolHeader); protocol != strconv.Itoa(Protocol) {
		return frame{}, fmt.Errorf("it speaks protocol %d and this program %.10q; run the same version of bip on both", Protocol, protocol)
	}
	f := frame{call: header.Get(callHeader), verb: header.Get(verbHeader), part: message.Data}
	f.position, _ = strconv.Atoi(header.Get(positionHeader)) // the signature covers both
	f.size, _ = strconv.Atoi(header.Get(sizeHeader))
	if !hmac.Equal([]byte(header.Get(signatureHeader)), []byte(f.signature(secret))) {
		return frame{}, fmt.Errorf("it does not accept these credentials; %s", copyAgain)
	}
	return f, nil
}
