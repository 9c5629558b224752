<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="0" errors="0" skipped="0" name="bbh-robust">
  <testsuite tests="5" failures="0" errors="0" skipped="0" name="bbh-robust" timestamp="2026-12-25T16:41:10+00:00">
    <properties>
      <property name="signature" value="dataset:fresh | revision:v1-seed0-difficulty0 | prompt:zero-shot | decoding:device=&quot;cpu&quot;, dtype=&quot;float32&quot;, scoring=&quot;likelihood&quot; | seed:0 | rate:0.1 | protect:readable | variants:1 | samples:1 | extractor:auto | metric:exact | expected:gold | version:0.2.0" />
      <property name="dataset" value="fresh" />
      <property name="revision" value="v1-seed0-difficulty0" />
      <property name="prompt" value="zero-shot" />
      <property name="decoding" value="device=&quot;cpu&quot;, dtype=&quot;float32&quot;, scoring=&quot;likelihood&quot;" />
      <property name="seed" value="0" />
      <property name="rate" value="0.1" />
      <property name="protect" value="readable" />
      <property name="variants" value="1" />
      <property name="samples" value="1" />
      <property name="extractor" value="auto" />
      <property name="metric" value="exact" />
      <property name="expected" value="gold" />
      <property name="version" value="0.2.0" />
      <property name="notice" value="These are not BBH scores: the cases were generated, from seed 0 at difficulty 0, since BBH could not be downloaded (see --data)." />
    </properties>
    <testcase classname="hf:google/flan-t5-base" name="original">
      <system-out>passes 97.2% of 180 cases</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-base" name="add_typo">
      <system-out>passes 67.8% of 180 cases; drop 29.4 points (95% interval 22.1 to 36.2), significant</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-base" name="dyslexia_word_swap">
      <system-out>passes 82.2% of 180 cases; drop 15.0 points (95% interval 8.8 to 20.9), significant</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-base" name="add_abbreviation">
      <system-out>passes 83.3% of 180 cases; drop 13.9 points (95% interval 8.0 to 19.5), significant</system-out>
    </testcase>
    <testcase classname="hf:google/flan-t5-base" name="add_ocr_typo">
      <system-out>passes 79.4% of 180 cases; drop 17.8 points (95% interval 11.2 to 24.0), significant</system-out>
    </testcase>
    <system-out>hf:google/flan-t5-base loses 29.4 points under add_typo.
On 180 cases, it passes 97.2% as written and 67.8% with that change. The true drop is likely to be 22.1 to 36.2 points (95% interval). All 4 test types lower its pass rate significantly.
These are not BBH scores: the cases were generated, from seed 0 at difficulty 0, since BBH could not be downloaded (see --data).
Too few cases to judge single tasks: each could hide a drop of up to 32 points in hf:google/flan-t5-base. Raise --limit, or add cases.</system-out>
  </testsuite>
</testsuites>
