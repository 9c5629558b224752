# A release gate: exits with 1 if a limit is broken.
model: openai/gpt-4o-mini
dataset: fresh
limit: 600
perturb: [typo, dyslexia, abbreviation, ocr]
min_pass_rate: 0.6
max_drop: 0.08
gates:
  - { perturbation: typo, max_drop: 0.05 }
  - { task: navigate, min_pass_rate: 0.7 }
