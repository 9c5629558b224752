# Makes reports/example. Needs no key and no dataset download.
model: [hf:google/flan-t5-base, hf:HuggingFaceTB/SmolLM2-360M-Instruct]
dataset: fresh
perturb: [typo, dyslexia, abbreviation, ocr]
rate: 0.3
limit: 150
