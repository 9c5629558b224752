# Two small local models on easy generated cases. Needs no key and no dataset download.
model: [hf:google/flan-t5-base, hf:google/flan-t5-small]
scoring: likelihood
dataset: fresh
difficulty: 0
perturb: [typo, dyslexia, abbreviation, ocr]
limit: 150
