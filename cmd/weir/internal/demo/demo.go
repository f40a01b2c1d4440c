// Package demo is the simulated plant behind weir demo: its rules, and devices that publish over MQTT.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
)

// Rules is a rules file with one rule of each kind.
//
//go:embed rules.yaml
var Rules []byte

// A room's temperature swings about its mean.
type room struct {
	id          string
	mean, swing float64
	period      float64 // seconds
}

var rooms = [...]room{
	{"compressor-room", 29.5, 4, 90},
	{"server-closet", 26, 2.5, 140},
	{"packing-hall", 21, 1.5, 200},
	{"loading-dock", 14, 3, 170},
	{"cold-room", 4, 1, 110},
	{"freezer-1", -18, 3.6, 240},
	{"freezer-2", -20, 1, 130},
}

// Simulate publishes a second's worth of readings to the broker at addr, each second until ctx ends.
func Simulate(ctx context.Context, addr string) error {
	client := paho.NewClient(paho.NewClientOptions().AddBroker("tcp://" + addr).SetClientID("weir-demo"))
	if token := client.Connect(); token.Wait() && token.Error() != nil {
		return fmt.Errorf("connecting the simulated sensors: %w", token.Error())
	}
	defer client.Disconnect(0)
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for second := 0; ; second++ {
		publish(second, time.Now().UnixMilli(), func(topic, format string, args ...any) {
			client.Publish(topic, 1, false, fmt.Sprintf(format, args...))
		})
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func publish(second int, now int64, send func(topic, format string, args ...any)) {
	for _, r := range rooms {
		if r.id == "loading-dock" && second%120 > 20 && second%120 < 60 {
			continue // its radio drops out
		}
		send("sensors/"+r.id, `{"sensorId":%q,"temperature":%.1f,"humidity":%d,"timestamp":%d}`,
			r.id, r.temperature(second), 40+rand.IntN(5), now)
	}
	boiler := room{mean: 84, swing: 9, period: 150}
	send("tele/boiler-1/SENSOR", `{"Temperature":%.1f}`, boiler.temperature(second-10))

	const login = `{"id":%d,"src_ip":"203.0.113.9","hostname":"scada-1","user":"root","login_type":%d,"create_time":%d}`
	switch second % 90 {
	case 2, 3, 5:
		send("logins/failed", login, second, 1, now)
	case 7:
		send("logins/passed", login, second, 2, now)
	}
}

func (r room) temperature(second int) float64 {
	const start = 0.6 // radians: far enough up the swing that the first window breaches
	return r.mean + r.swing*math.Sin(start+2*math.Pi*float64(second)/r.period) + rand.Float64()*0.4 - 0.2
}
