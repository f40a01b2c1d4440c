package payload

import "google.golang.org/protobuf/encoding/protowire"

// protoField is one field of a protocol buffer.
type protoField struct {
	number protowire.Number
	bits   uint64 // a varint or a fixed-size value
	bytes  []byte
}

// eachProtoField calls visit with each field of a message, and stops at an error.
func eachProtoField(message []byte, visit func(f protoField) error) error {
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeTag(message)
		if n < 0 {
			return errSparkplug
		}
		message = message[n:]
		f := protoField{number: number}
		switch kind {
		case protowire.VarintType:
			f.bits, n = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			f.bits, n = protowire.ConsumeFixed64(message)
		case protowire.Fixed32Type:
			var bits uint32
			bits, n = protowire.ConsumeFixed32(message)
			f.bits = uint64(bits)
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(message)
		default:
			return errSparkplug
		}
		if n < 0 {
			return errSparkplug
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

// lastProtoField returns the last field of that number in a message, or the zero field.
func lastProtoField(message []byte, number protowire.Number) (last protoField, err error) {
	err = eachProtoField(message, func(f protoField) error {
		if f.number == number {
			last = f
		}
		return nil
	})
	return last, err
}
