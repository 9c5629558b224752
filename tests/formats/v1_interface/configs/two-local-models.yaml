# Makes reports/example. Needs no key and no dataset download.
model: [hf:google/flan-t5-small, hf:HuggingFaceTB/SmolLM2-135M-Instruct]
prompt: direct
dataset: fresh
perturb: [typo, dyslexia, abbreviation, ocr]
rate: 0.3
limit: 150
