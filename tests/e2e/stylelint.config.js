export default {
  extends: "stylelint-config-recommended",
  // Rules are grouped by component, and this one compares selectors that match no common element.
  rules: { "no-descending-specificity": null },
};
