// The charts keep their views in the page's address, so that Reload, Back and a link restore them.

const addressValues = () => new URLSearchParams(location.hash.slice(1));

/** A value of null is left out. `isStep`: Back returns to the view before this one. */
function saveInAddress(values, isStep) {
  const all = addressValues();
  for (const [key, value] of Object.entries(values)) {
    if (value === null)
      all.delete(key);
    else
      all.set(key, value);
  }
  if (`${all}` === `${addressValues()}`) return;
  history[isStep ? "pushState" : "replaceState"](null, "", `#${all}`);
}

/** Gives `restore` the values now, and whenever the browser changes the address. */
function followAddress(restore) {
  restore(addressValues());
  addEventListener("popstate", () => restore(addressValues()));
}

/** An address may have been edited, or be that of another run's page. */
function numberInAddress(values, key, fallback) {
  return /^\d+$/.test(values.get(key)) ? Number(values.get(key)) : fallback;
}
