// What things are called on the page.

export const LEVELS = ["Not urgent", "Warning", "Urgent", "Extreme"];
export const NEEDS = {
  rescue: "Rescue",
  medical: "Medical",
  missing: "Missing person",
  food_water: "Food, water",
  shelter: "Shelter",
  evacuation: "Evacuation",
  violence: "Violence",
  other: "Other",
};
export const STATUSES = {
  open: "Unclaimed",
  claimed: "Claimed",
  dispatched: "Dispatched",
  resolved: "Resolved",
  dismissed: "Dismissed",
};
export const ACTIVE = ["open", "claimed", "dispatched"];

const lookUp = (type) => {
  const names = new Intl.DisplayNames("en", { type });
  return (code) => {
    try {
      return names.of(code);
    } catch {
      return code; // a source may send anything as a language
    }
  };
};
const [language, country] = [lookUp("language"), lookUp("region")];

export const sentence = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
export const languageName = (code) => (code === "und" ? "Unknown language" : language(code));
const SPOKEN = { standard: "Standard Arabic", aden: "Gulf of Aden", nile: "Nile valley" };
export const dialectName = (code) =>
  SPOKEN[code] ?? (/^[A-Z]{2}$/.test(code) ? country(code) : sentence(code));

/** The country or region of a post's dialect, only where the model is sure enough or an operator has said. */
export const shownDialect = ({ dialect }) =>
  dialect?.show && !dialect.standard ? dialect[dialect.show] : null;

export const number = new Intl.NumberFormat("en").format;
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const percent = (share) =>
  share > 0.99 ? "over 99%" : share < 0.01 ? "under 1%" : `${Math.round(share * 100)}%`;
export const coordinates = ({ lat, lon }) => `${lat.toFixed(5)}, ${lon.toFixed(5)}`;
