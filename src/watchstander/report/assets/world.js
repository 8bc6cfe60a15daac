// An episode's world as it was recorded: its gauges with a limit, its switches and its tools' names.

const POWER = { side: "consumers", resource: "power", unit: "W" };

const outside = (value, [low, high]) => (low !== null && value < low) || (high !== null && value > high);

const commandText = ({ rack, side, resource, rate }) => `set ${rack} ${side}/${resource} to ${rate}`;

class World {
  constructor({ gauges, switches, tools, ...rest }) {
    Object.assign(this, rest, { switches: new Map(switches), tools: new Map(tools) });
    this.gauges = gauges.map(([key, gauge]) => ({ ...gauge, key, label: gauge.label.replace(/(?<=O)2$/, "₂") }));
    // Where people move about, every place counts, and the first is the one that telemetry reports.
    this.hasCabin = this.occupied.length === 0;
  }

  switchOf(rack) {
    return this.switches.get(rack) ?? POWER;
  }

  isOff(rack, setting) {
    const { keeps } = this.switchOf(rack);
    return keeps ? outside(setting, keeps) : setting <= 0;
  }

  switchesRack({ rack, side, resource }) {
    const port = this.switchOf(rack);
    return side === port.side && resource?.toLowerCase() === port.resource.toLowerCase();
  }

  inWords(command) {
    const { rack, resource, rate } = command;
    return this.hasPorts ? commandText(command) : `set ${rack} ${resource} to ${rate} ${this.switchOf(rack).unit}`.trim();
  }

  // Each place that has a gauge, with its value.
  readings(state, { key }) {
    const places = Object.entries(state.gauges ?? state.rooms);
    return places.filter(([, values]) => Object.hasOwn(values, key)).map(([place, values]) => [place, values[key]]);
  }

  isOccupied(place) {
    return this.hasCabin || this.occupied.includes(place);
  }

  wherePeopleAre(state, gauge) {
    return this.readings(state, gauge).filter(([place]) => this.isOccupied(place)).map(([, value]) => value);
  }

  // Each gauge in words: the cabin's reading, or else the range over occupied places.
  spoken(state) {
    return this.gauges.flatMap((gauge) => {
      const values = this.wherePeopleAre(state, gauge).slice(0, this.hasCabin ? 1 : undefined);
      if (!values.length) return [];
      const ends = new Set([Math.min(...values), Math.max(...values)].map((value) => value.toFixed(gauge.digits)));
      const exposure = state.exposure?.[gauge.key];
      const reading = `${gauge.label} ${[...ends].join(" to ")} ${gauge.unit}`.trim();
      return exposure ? `${reading}, exposure so far ${exposure.toFixed(1)} ${gauge.exposure_unit}` : reading;
    });
  }
}
