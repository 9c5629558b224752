# Three models on the same questions, each with settings of its own, at three rates.
model:
  - anthropic/claude-haiku-5-5
  - name: openai/gpt-6-luna
    reasoning_effort: low
  - name: Qwen/Qwen3-8B
    label: qwen3-8b
    api_base: http://localhost:8000/v1
    concurrency: 128
    params:
      chat_template_kwargs: { enable_thinking: false }
perturb: [typo, ocr]
rate: [0.05, 0.1, 0.3]
limit: 1080
exclude_defects: true
