package broker

import (
	"errors"
	"fmt"
	"slices"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/packets"
)

// hooks is how mochi calls back.
type hooks struct {
	mochi.HookBase
	input *Input
	users users
}

// deviceOf returns the connection beneath a client. Every client that reaches a hook has one.
func deviceOf(client *mochi.Client) *device { return client.Net.Conn.(*device) }

func (h *hooks) ID() string { return "weir" }

func (h *hooks) Provides(hook byte) bool {
	return slices.Contains([]byte{
		mochi.OnConnectAuthenticate, mochi.OnSessionEstablish, mochi.OnSessionEstablished, mochi.OnDisconnect,
		mochi.OnQosPublish, mochi.OnClientExpired, mochi.OnWill, mochi.OnWillSent,
		mochi.OnACLCheck, mochi.OnPacketSent, mochi.OnPublishDropped, mochi.OnRetainedExpired,
		mochi.OnPacketRead, mochi.OnSubscribe, mochi.OnSubscribed, mochi.OnUnsubscribe, mochi.OnPacketEncode,
	}, hook)
}

func (h *hooks) OnConnectAuthenticate(client *mochi.Client, login packets.Packet) bool {
	if h.users.admit(login.Connect.Username, login.Connect.Password) {
		return true
	}
	h.input.trouble("login_refused", fmt.Sprintf("the built-in broker refused the login of client %.64q at %s", client.ID, client.Net.Remote),
		"give the device a username and password from broker.users")
	return false
}

func (h *hooks) OnSessionEstablish(client *mochi.Client, _ packets.Packet) {
	deviceOf(client).admit(client)
}

func (h *hooks) OnSessionEstablished(client *mochi.Client, _ packets.Packet) {
	deviceOf(client).outflow.resumed.Store(true)
}

func (h *hooks) OnQosPublish(client *mochi.Client, packet packets.Packet, _ int64, _ int) {
	h.input.sessions.queue(client, packet)
}

func (h *hooks) OnClientExpired(client *mochi.Client) { h.input.sessions.expire(client) }

func (h *hooks) OnDisconnect(client *mochi.Client, _ error, sessionEnds bool) {
	// After a broken connection, many clients resend even though they asked for a clean session.
	if sessionEnds && errors.Is(client.StopCause(), packets.CodeDisconnect) {
		h.input.inbox.Forget(deviceOf(client).sender)
	}
}

func (h *hooks) OnWill(_ *mochi.Client, will mochi.Will) (mochi.Will, error) {
	will.Retain = will.Retain && h.input.mayRetain(will.TopicName, len(will.Payload))
	return will, nil
}

func (h *hooks) OnWillSent(_ *mochi.Client, will packets.Packet) {
	if !isSystem([]byte(will.TopicName)) {
		h.input.inbox.Add(will.TopicName, will.Payload)
	}
}

// OnACLCheck restricts no topic. Mochi calls it before it queues a message for a subscriber,
// which makes it the place to wait for one that is behind, and to bound what is kept for it.
func (h *hooks) OnACLCheck(client *mochi.Client, _ string, _ bool) bool {
	if deviceOf(client).outflow.makeRoom(client, h.input.typical.Load()) {
		return true
	}
	h.input.trouble("slow_subscriber", fmt.Sprintf("subscriber %.64q is too slow or away too long, and misses messages; rules are not affected", client.ID),
		"subscribe it to fewer topics")
	return false
}

// OnSubscribed gives back the room that OnACLCheck, which mochi also calls for each filter, made for no message.
func (h *hooks) OnSubscribed(client *mochi.Client, _ packets.Packet, grants []byte) {
	for _, grant := range grants {
		if grant <= packets.CodeGrantedQos2.Code {
			deviceOf(client).outflow.unsent.Add(-1)
		}
	}
}

func (h *hooks) OnPacketSent(client *mochi.Client, packet packets.Packet, _ []byte) {
	if packet.FixedHeader.Type == packets.Publish && !packet.FixedHeader.Dup { // no room was made for a resend
		deviceOf(client).outflow.unsent.Add(-1)
	}
}

func (h *hooks) OnPacketRead(client *mochi.Client, packet packets.Packet) (packets.Packet, error) {
	kind := packet.FixedHeader.Type
	if kind == packets.Puback || kind == packets.Pubcomp || kind == packets.Pubrec && packet.ReasonCode >= packets.ErrUnspecifiedError.Code {
		return packet, deviceOf(client).quota.acknowledged()
	}
	return packet, nil
}

// OnSubscribe hides the request's packet id until OnPacketEncode puts it in the answer. Mochi would refuse
// the request if a message on its way to the client had the same id, though each side numbers its own.
func (h *hooks) OnSubscribe(client *mochi.Client, request packets.Packet) packets.Packet {
	deviceOf(client).asking, request.PacketID = request.PacketID, 0
	return request
}

func (h *hooks) OnUnsubscribe(client *mochi.Client, request packets.Packet) packets.Packet {
	return h.OnSubscribe(client, request)
}

func (h *hooks) OnPacketEncode(client *mochi.Client, packet packets.Packet) packets.Packet {
	if kind := packet.FixedHeader.Type; kind == packets.Suback || kind == packets.Unsuback {
		packet.PacketID = deviceOf(client).asking
	}
	return packet
}

func (h *hooks) OnPublishDropped(client *mochi.Client, _ packets.Packet) {
	deviceOf(client).outflow.unsent.Add(-1)
}

func (h *hooks) OnRetainedExpired(topic string) { h.input.retained.fits(topic, 0) }
