#!/usr/bin/env node
// import.mjs pprof|devtools FILE: reads FILE with that program's own library, and prints what it found as JSON.
// Run ./setup --browser first.
import fs from "node:fs";
import { createRequire } from "node:module";
import { folder } from "./browser.mjs";

const readers = {
  // The unit, and the weight of each stack of functions that are not inlined.
  pprof(bytes) {
    const profile = createRequire(`${folder}/`)("pprof-format").Profile.decode(bytes);
    const text = (index) => profile.stringTable.strings[index];
    const names = new Map(profile.function.map(({ id, name }) => [id, text(name)]));
    const places = new Map(profile.location.map(({ id, line }) => [id, names.get(line.at(-1).functionId)]));
    const stackOf = (sample) => sample.locationId.map((id) => places.get(id)).reverse().join(";");
    const stacks = {};
    for (const sample of profile.sample)
      stacks[stackOf(sample)] = (stacks[stackOf(sample)] ?? 0) + Number(sample.value[0]);
    return { unit: text(profile.sampleType[0].unit), stacks };
  },

  // Each thread's tree of slices, as [depth, name, start, end] in nanoseconds.
  async devtools(bytes) {
    await import(`${folder}/node_modules/@paulirish/trace_engine/analyze-trace.mjs`); // for its polyfills
    const Trace = await import(`${folder}/node_modules/@paulirish/trace_engine/models/trace/trace.js`);
    const model = Trace.TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(bytes).traceEvents);
    const threads = Trace.Handlers.Threads.threadsInTrace(model.parsedTrace().data);
    const listed = ({ depth, entry: { name, ts, dur }, children }) =>
      [[depth, name, Math.round(ts * 1000), Math.round((ts + dur) * 1000)], ...children.flatMap(listed)];
    return Object.fromEntries(threads.map(({ tid, tree }) => [tid, [...tree.roots].flatMap(listed)]));
  },
};

console.log(JSON.stringify(await readers[process.argv[2]](fs.readFileSync(process.argv[3]))));
