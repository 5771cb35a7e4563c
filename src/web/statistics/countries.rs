//! Countries as people know them.

/// Each code, and its short name in English.
const NAMES: &str = "\
    ADAndorra|AEUnited Arab Emirates|AFAfghanistan|AGAntigua & Barbuda|AIAnguilla|ALAlbania|\
    AMArmenia|AOAngola|AQAntarctica|ARArgentina|ASAmerican Samoa|ATAustria|AUAustralia|AWAruba|\
    AXÅland Islands|AZAzerbaijan|BABosnia & Herzegovina|BBBarbados|BDBangladesh|BEBelgium|\
    BFBurkina Faso|BGBulgaria|BHBahrain|BIBurundi|BJBenin|BLSt. Barthélemy|BMBermuda|BNBrunei|\
    BOBolivia|BQCaribbean Netherlands|BRBrazil|BSBahamas|BTBhutan|BVBouvet Island|BWBotswana|\
    BYBelarus|BZBelize|CACanada|CCCocos Islands|CDDR Congo|CFCentral African Republic|CGCongo|\
    CHSwitzerland|CICôte d’Ivoire|CKCook Islands|CLChile|CMCameroon|CNChina|COColombia|\
    CRCosta Rica|CUCuba|CVCape Verde|CWCuraçao|CXChristmas Island|CYCyprus|CZCzechia|DEGermany|\
    DJDjibouti|DKDenmark|DMDominica|DODominican Republic|DZAlgeria|ECEcuador|EEEstonia|EGEgypt|\
    EHWestern Sahara|EREritrea|ESSpain|ETEthiopia|FIFinland|FJFiji|FKFalkland Islands|\
    FMMicronesia|FOFaroe Islands|FRFrance|GAGabon|GBUnited Kingdom|GDGrenada|GEGeorgia|\
    GFFrench Guiana|GGGuernsey|GHGhana|GIGibraltar|GLGreenland|GMGambia|GNGuinea|GPGuadeloupe|\
    GQEquatorial Guinea|GRGreece|GSSouth Georgia|GTGuatemala|GUGuam|GWGuinea-Bissau|GYGuyana|\
    HKHong Kong|HMHeard & McDonald Islands|HNHonduras|HRCroatia|HTHaiti|HUHungary|IDIndonesia|\
    IEIreland|ILIsrael|IMIsle of Man|INIndia|IOBritish Indian Ocean Territory|IQIraq|IRIran|\
    ISIceland|ITItaly|JEJersey|JMJamaica|JOJordan|JPJapan|KEKenya|KGKyrgyzstan|KHCambodia|\
    KIKiribati|KMComoros|KNSt. Kitts & Nevis|KPNorth Korea|KRSouth Korea|KWKuwait|\
    KYCayman Islands|KZKazakhstan|LALaos|LBLebanon|LCSt. Lucia|LILiechtenstein|LKSri Lanka|\
    LRLiberia|LSLesotho|LTLithuania|LULuxembourg|LVLatvia|LYLibya|MAMorocco|MCMonaco|MDMoldova|\
    MEMontenegro|MFSt. Martin|MGMadagascar|MHMarshall Islands|MKNorth Macedonia|MLMali|MMMyanmar|\
    MNMongolia|MOMacao|MPNorthern Mariana Islands|MQMartinique|MRMauritania|MSMontserrat|MTMalta|\
    MUMauritius|MVMaldives|MWMalawi|MXMexico|MYMalaysia|MZMozambique|NANamibia|NCNew Caledonia|\
    NENiger|NFNorfolk Island|NGNigeria|NINicaragua|NLNetherlands|NONorway|NPNepal|NRNauru|NUNiue|\
    NZNew Zealand|OMOman|PAPanama|PEPeru|PFFrench Polynesia|PGPapua New Guinea|PHPhilippines|\
    PKPakistan|PLPoland|PMSt. Pierre & Miquelon|PNPitcairn Islands|PRPuerto Rico|PSPalestine|\
    PTPortugal|PWPalau|PYParaguay|QAQatar|RERéunion|RORomania|RSSerbia|RURussia|RWRwanda|\
    SASaudi Arabia|SBSolomon Islands|SCSeychelles|SDSudan|SESweden|SGSingapore|SHSt. Helena|\
    SISlovenia|SJSvalbard & Jan Mayen|SKSlovakia|SLSierra Leone|SMSan Marino|SNSenegal|SOSomalia|\
    SRSuriname|SSSouth Sudan|STSão Tomé & Príncipe|SVEl Salvador|SXSint Maarten|SYSyria|\
    SZEswatini|TCTurks & Caicos Islands|TDChad|TFFrench Southern Territories|TGTogo|THThailand|\
    TJTajikistan|TKTokelau|TLTimor-Leste|TMTurkmenistan|TNTunisia|TOTonga|TRTürkiye|\
    TTTrinidad & Tobago|TVTuvalu|TWTaiwan|TZTanzania|UAUkraine|UGUganda|UMU.S. Outlying Islands|\
    USUnited States|UYUruguay|UZUzbekistan|VAVatican City|VCSt. Vincent & Grenadines|VEVenezuela|\
    VGBritish Virgin Islands|VIU.S. Virgin Islands|VNVietnam|VUVanuatu|WFWallis & Futuna|WSSamoa|\
    XKKosovo|YEYemen|YTMayotte|ZASouth Africa|ZMZambia|ZWZimbabwe";

/// The code itself, if it is not in use.
pub fn name(code: &str) -> &str {
    NAMES.split('|').find_map(|entry| entry.strip_prefix(code)).unwrap_or(code)
}

/// Two regional indicators, which a browser draws as the flag.
pub fn flag(code: &str) -> String {
    let indicator = |letter: u8| char::from_u32('🇦' as u32 + u32::from(letter - b'A'));
    code.bytes().filter_map(indicator).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Country;

    #[test]
    fn every_country_has_a_name() {
        assert_eq!(NAMES.split('|').filter_map(|entry| Country::parse(&entry[..2])).count(), 250);
        assert_eq!([name("AT"), name("QQ"), &flag("AT")], ["Austria", "QQ", "🇦🇹"]);
    }
}
