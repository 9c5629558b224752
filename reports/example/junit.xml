<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="10" failures="0" errors="0" skipped="0" name="bbh-robust">
  <testsuite tests="10" failures="0" errors="0" skipped="0" name="bbh-robust" timestamp="2026-12-25T05:14:28+00:00">
    <properties>
      <property name="signature" value="dataset:fresh | revision:v1-seed0-difficulty2 | prompt:direct | decoding:device=&quot;cpu&quot;, dtype=&quot;float32&quot;, max_tokens={&quot;varies&quot;: [32, 256]}, stop=[&quot;\n\nQ:&quot;], temperature=0 | seed:0 | rate:0.3 | protect:strict | variants:1 | samples:1 | extractor:auto | metric:exact | expected:gold | version:0.1.0" />
      <property name="dataset" value="fresh" />
      <property name="revision" value="v1-seed0-difficulty2" />
      <property name="prompt" value="direct" />
      <property name="decoding" value="device=&quot;cpu&quot;, dtype=&quot;float32&quot;, max_tokens={&quot;varies&quot;: [32, 256]}, stop=[&quot;\n\nQ:&quot;], temperature=0" />
      <property name="seed" value="0" />
      <property name="rate" value="0.3" />
      <property name="protect" value="strict" />
      <property name="variants" value="1" />
      <property name="samples" value="1" />
      <property name="extractor" value="auto" />
      <property name="metric" value="exact" />
      <property name="expected" value="gold" />
      <property name="version" value="0.1.0" />
      <property name="notice" value="These are not BBH scores: the cases were generated, from seed 0 at difficulty 2." />
    </properties>
    <testcase classname="hf:google/flan-t5-small" name="original">
      <system-out>passes 21.3% of 150 cases</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-small" name="add_typo">
      <system-out>passes 24.0% of 150 cases; drop -2.7 points (95% interval -8.7 to 3.4), not significant</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-small" name="dyslexia_word_swap">
      <system-out>passes 22.0% of 150 cases; drop -0.7 points (95% interval -6.6 to 5.3), not significant</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-small" name="add_abbreviation">
      <system-out>passes 24.0% of 150 cases; drop -2.7 points (95% interval -8.1 to 2.8), not significant</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-small" name="add_ocr_typo">
      <system-out>passes 22.7% of 150 cases; drop -1.3 points (95% interval -7.7 to 5.1), not significant</system-out>
    </testcase>
    <testcase classname="hf:HuggingFaceTB/SmolLM2-135M-Instruct" name="original">
      <system-out>passes 20.0% of 150 cases</system-out>
    </testcase>
    <testcase classname="hf:HuggingFaceTB/SmolLM2-135M-Instruct" name="add_typo">
      <system-out>passes 19.3% of 150 cases; drop 0.7 points (95% interval -5.0 to 6.3), not significant</system-out>
    </testcase>
    <testcase classname="hf:HuggingFaceTB/SmolLM2-135M-Instruct" name="dyslexia_word_swap">
      <system-out>passes 20.0% of 150 cases; drop 0.0 points (95% interval -6.4 to 6.4), not significant</system-out>
    </testcase>
    <testcase classname="hf:HuggingFaceTB/SmolLM2-135M-Instruct" name="add_abbreviation">
      <system-out>passes 20.7% of 150 cases; drop -0.7 points (95% interval -7.4 to 6.1), not significant</system-out>
    </testcase>
    <testcase classname="hf:HuggingFaceTB/SmolLM2-135M-Instruct" name="add_ocr_typo">
      <system-out>passes 20.0% of 150 cases; drop 0.0 points (95% interval -6.1 to 6.1), not significant</system-out>
    </testcase>
    <system-out>hf:google/flan-t5-small and hf:HuggingFaceTB/SmolLM2-135M-Instruct cannot be told apart in sensitivity.
Their mean drops are -1.8 and 0.0 points, a difference of 1.8 (95% interval -6.0 to 9.6); none of 8 drops is significant, the clearest being 0.7 points (95% interval -5.0 to 6.3) for hf:HuggingFaceTB/SmolLM2-135M-Instruct under add_typo.
These are not BBH scores: the cases were generated, from seed 0 at difficulty 2.
hf:google/flan-t5-small is at chance, as far as 150 cases can tell: it passes 21.3%, and guessing 21.3%. It has little to lose, so a small drop does not show robustness.
hf:google/flan-t5-small gives one answer throughout geometric_shapes, navigate and temporal_sequences, whatever the question.
Too few cases for a small drop: with 150 cases, this run could have detected a drop of about 16 points or more in hf:google/flan-t5-small. Run more cases to see smaller ones.
34 replies of hf:google/flan-t5-small reached the token limit before an answer, and counted as failed (TRUNCATED). Raise --max-tokens.
hf:HuggingFaceTB/SmolLM2-135M-Instruct is at chance, as far as 150 cases can tell: it passes 20.0%, and guessing 21.3%. It has little to lose, so a small drop does not show robustness.
hf:HuggingFaceTB/SmolLM2-135M-Instruct gives one answer throughout boolean_expressions, navigate, object_counting and 2 more, whatever the question.
Too few cases for a small drop: with 150 cases, this run could have detected a drop of about 16 points or more in hf:HuggingFaceTB/SmolLM2-135M-Instruct. Run more cases to see smaller ones.
110 replies of hf:HuggingFaceTB/SmolLM2-135M-Instruct reached the token limit before an answer, and counted as failed (TRUNCATED). Raise --max-tokens.</system-out>
  </testsuite>
</testsuites>
