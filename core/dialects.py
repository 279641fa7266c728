"""The countries whose Arabic Tocsin tells apart, and the regions whose speakers sound alike."""

REGIONS = {
    "maghreb": {"DZ": "Algeria", "LY": "Libya", "MA": "Morocco", "MR": "Mauritania", "TN": "Tunisia"},
    "nile": {"EG": "Egypt", "SD": "Sudan"},
    "levant": {"JO": "Jordan", "LB": "Lebanon", "PS": "Palestine", "SY": "Syria"},
    "iraq": {"IQ": "Iraq"},
    "gulf": {
        "AE": "United Arab Emirates",
        "BH": "Bahrain",
        "KW": "Kuwait",
        "OM": "Oman",
        "QA": "Qatar",
        "SA": "Saudi Arabia",
    },
    "aden": {"DJ": "Djibouti", "KM": "Comoros", "SO": "Somalia", "YE": "Yemen"},
}
COUNTRIES = {code: name for countries in REGIONS.values() for code, name in countries.items()}
"""English names, by ISO 3166 alpha-2 code."""
REGION_OF = {code: region for region, countries in REGIONS.items() for code in countries}
