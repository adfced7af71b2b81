// The node benchmark of ./trial. Its argument is how much work hash() does, in percent.
/* global process */
const ROUNDS = 30, WORDS = 4096;

function spell(seed) {
	return Array.from({length: WORDS}, (_, i) => `${Math.imul(seed + i, 2654435761) >>> 0}-${i.toString(16)}`);
}

function hash(bytes, steps) {
	let key = 0x1c9dc5;
	for (let step = 0; step < steps; step++)
		key = Math.imul(key ^ bytes[step & 4095], 16777619);
	return key;
}

function count(words) {
	const counts = new Map();
	for (const word of words)
		counts.set(word, (counts.get(word) ?? 0) + 1);
	return counts.size;
}

const percent = Number(process.argv[2] ?? 100);
let sum = 0;
for (let round = 0; round < ROUNDS; round++) {
	const words = spell(round * WORDS), text = JSON.stringify(words);
	sum += hash(new TextEncoder().encode(text), percent * 36000) + count(JSON.parse(text).sort());
}
console.log(sum);
