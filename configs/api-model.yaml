# One hosted model under the four usual perturbations, with a cap on the cost.
# See what it would take first: bbh-robust run --config configs/api-model.yaml --dry-run
model: openai/gpt-6-luna
reasoning_effort: low
perturb: [typo, dyslexia, abbreviation, ocr, repeat]
limit: 540
max_cost: 3
