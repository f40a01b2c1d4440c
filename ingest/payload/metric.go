package payload

import (
	"errors"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"weir/engine/expr"
)

// Field numbers in Sparkplug B's messages.
const (
	payloadTimestamp = 1
	payloadMetrics   = 2
	payloadUUID      = 4

	metricName         = 1
	metricAlias        = 2
	metricTimestamp    = 3
	metricDatatype     = 4
	metricIsHistorical = 5
	metricIsNull       = 7
	metricProperties   = 9
	metricInt          = 10
	metricLong         = 11
	metricFloat        = 12
	metricDouble       = 13
	metricBoolean      = 14
	metricString       = 15
	metricTemplate     = 18

	templateMetrics      = 2
	templateIsDefinition = 5

	propertyKeys   = 1
	propertyValues = 2
	propertyInt    = 3
)

// The codes of a metric's Quality property that say its value is not a measurement.
const (
	qualityBad   = 0
	qualityStale = 500
)

// The Sparkplug data types whose values travel as unsigned integers but are not.
const (
	typeInt8  = 1
	typeInt16 = 2
	typeInt32 = 3
	typeInt64 = 4
)

var errSparkplug = errors.New("not a Sparkplug B payload")

// metric is the parts of a Sparkplug metric that make a reading.
type metric struct {
	name       []byte
	alias      uint64
	hasAlias   bool
	timestamp  uint64
	datatype   uint64
	historical bool
	null       bool // or of bad quality
	value      protoField
}

// eachMetric calls visit with each metric in the field of that number, in a payload or a template.
func eachMetric(message []byte, number protowire.Number, visit func(m metric) error) error {
	return eachProtoField(message, func(f protoField) error {
		if f.number != number {
			return nil
		}
		var m metric
		if err := eachProtoField(f.bytes, m.set); err != nil {
			return err
		}
		return visit(m)
	})
}

func (m *metric) set(f protoField) error {
	switch f.number {
	case metricName:
		m.name = f.bytes
	case metricAlias:
		m.alias, m.hasAlias = f.bits, true
	case metricTimestamp:
		m.timestamp = f.bits
	case metricDatatype:
		m.datatype = f.bits
	case metricIsHistorical:
		m.historical = f.bits != 0
	case metricIsNull:
		m.null = m.null || f.bits != 0
	case metricProperties:
		unsound, err := hasBadQuality(f.bytes)
		m.null = m.null || unsound
		return err
	case metricInt, metricLong, metricFloat, metricDouble, metricBoolean, metricString, metricTemplate:
		m.value = f
	}
	return nil
}

// hasBadQuality reads a property set, which is a list of keys and a list of their values.
func hasBadQuality(properties []byte) (bad bool, err error) {
	place, keys, values := -1, 0, 0
	err = eachProtoField(properties, func(f protoField) error {
		switch f.number {
		case propertyKeys:
			if string(f.bytes) == "Quality" {
				place = keys
			}
			keys++
		case propertyValues:
			if values++; values-1 == place {
				code, err := lastProtoField(f.bytes, propertyInt)
				bad = code.number != 0 && (code.bits == qualityBad || code.bits == qualityStale)
				return err
			}
		}
		return nil
	})
	return bad, err
}

// mayBeNegative reports whether the metric is an integer that only its data type can tell from a negative one.
func (m *metric) mayBeNegative() bool {
	return (m.value.number == metricInt && m.value.bits > math.MaxInt32) || (m.value.number == metricLong && m.value.bits > math.MaxInt64)
}

// appendValue appends the metric's value as JSON. Data sets, arrays, bytes and files have none.
func (m *metric) appendValue(json []byte) []byte {
	if m.null {
		return append(json, "null"...)
	}
	switch bits := m.value.bits; m.value.number {
	case metricInt, metricLong:
		return appendInteger(json, bits, m.datatype)
	case metricFloat: // at its own precision, so that 0.1 is not above 0.1
		if f := float64(math.Float32frombits(uint32(bits))); expr.Num(f).Kind == expr.Number {
			return strconv.AppendFloat(json, f, 'g', -1, 32)
		}
	case metricDouble:
		return expr.AppendJSONNumber(json, math.Float64frombits(bits))
	case metricBoolean:
		return strconv.AppendBool(json, bits != 0)
	case metricString:
		return expr.AppendJSONString(json, m.value.bytes)
	}
	return append(json, "null"...)
}

// appendInteger undoes two's complement, whether the sender extended the sign or not.
func appendInteger(json []byte, bits, datatype uint64) []byte {
	switch datatype {
	case typeInt8:
		return strconv.AppendInt(json, int64(int8(bits)), 10)
	case typeInt16:
		return strconv.AppendInt(json, int64(int16(bits)), 10)
	case typeInt32:
		return strconv.AppendInt(json, int64(int32(bits)), 10)
	case typeInt64:
		return strconv.AppendInt(json, int64(bits), 10)
	}
	return strconv.AppendUint(json, bits, 10)
}
