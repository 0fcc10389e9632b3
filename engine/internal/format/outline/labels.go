package outline

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A label is what the words of a row say of it. They only lower the evidence that its numbers must give.
type label uint8

const (
	noLabel     label = iota
	totalsAmong       // "North total", but also "Total Recall"
	totalsAlone       // "Total"
	mean              // "Average"
	statistic         // "Max"
)

var labels = func() map[string]label {
	all := map[string]label{}
	for word := range strings.SplitSeq("total|totals|grand total|subtotal|sub-total|sub total|sum|overall|"+
		"summe|gesamt|gesamtsumme|insgesamt|zusammen|gesamtergebnis|ergebnis|zwischensumme|totaux|total général|sous-total|somme|ensemble|"+
		"totale|totali|totale complessivo|totales|suma|total general|total geral|soma|totaal|eindtotaal|subtotaal|summa|totalt|i alt|yhteensä|samtals|"+
		"razem|ogółem|łącznie|celkem|spolu|összesen|ukupno|skupaj|kokku|kopā|iš viso|toplam|genel toplam|σύνολο|итого|всего|итог|разом|всього|общо|"+
		"المجموع|الإجمالي|סה\"כ|סך הכל|कुल|योग|รวม|tổng|tổng cộng|jumlah|合计|总计|小计|合計|總計|総計|小計|計|합계|총계|소계", "|") {
		all[word] = totalsAlone
	}
	for word := range strings.SplitSeq("average|avg|mean|mittelwert|durchschnitt|moyenne|media|média|promedio|gemiddelde|среднее|平均", "|") {
		all[word] = mean
	}
	for word := range strings.SplitSeq("median|min|max|minimum|maximum|count|std dev|stdev", "|") {
		all[word] = statistic
	}
	return all
}()

// commonNames are the words that most often name a column of text, or end its name.
var commonNames = strings.Fields(`id name code key type title description category status value label comment comments note notes remarks
	product item article sku brand model colour color size kind class group team department dept division unit role position job level
	city town country capital region state county district location place site address street language currency email e-mail mail phone url
	customer client supplier vendor company organisation organization employee person user username contact owner author surname
	project task subject topic course genre species animal pet fruit field column term meaning definition abbreviation question answer reason
	player athlete student patient teacher driver member manager host server device sensor station borough province continent sector industry
	bezeichnung beschreibung vorname nachname stadt ort land abteilung produkt artikel ware farbe kunde kategorie typ
	nom prénom ville pays produit couleur libellé catégorie nombre apellido ciudad país producto descripción categoría
	nome cognome città paese prodotto cidade produto naam plaats omschrijving navn namn nimi nazwa имя название город 名前 名称 姓名 이름`)

// measureNames are the words that most often name a column of values. None is a word for a missing one.
var measureNames = strings.Fields(`count total sum mean avg average median min max number num amount amt price cost fee fare tip tips tax rate ratio share
	percent percentage pct qty quantity units stock sales revenue profit margin budget balance income salary wage pay spend discount
	score points goals wins rank rating grade votes freq frequency population area density weight height length width depth distance speed volume
	age year month week day date time hour hours minutes duration delay latency temp temperature rainfall views clicks visits users orders items trips
	cases deaths accuracy loss index anzahl betrag preis menge datum jahr prix montant precio importe fecha`)

func isMeasureName(text []byte) bool {
	return slices.Contains(measureNames, string(appendLower(nil, text)))
}

func isCommonName(text []byte) bool {
	const longest = 40
	if len(text) > longest {
		return false
	}
	gap := bytes.LastIndexAny(text, " _")
	first, last := text[:max(0, gap)], text[gap+1:]
	// "Product name" is a name, and "Mexico City" is none.
	isCompound := len(first) == 0 || isCommonName(first) || bytes.Contains(text, []byte("_")) || letterCase(last) == inSmall
	return isCompound && countWords(text) <= 2 && slices.Contains(commonNames, string(appendLower(nil, last)))
}

// commonNames counts the cells that are such names.
func (r Row) commonNames() (count int) {
	for _, c := range r.Cells {
		if isCommonName(c.Text) {
			count++
		}
	}
	return count
}

// totalsLabel looks at the first few cells of a row that are plainly no numbers or dates.
func totalsLabel(r Row) label {
	const mostCells, longest = 3, 64
	var buffer [2 * longest]byte
	looked := 0
	for _, c := range r.Cells {
		if len(c.Text) == 0 || len(c.Text) > longest || c.Text[len(c.Text)-1]-'0' <= 9 && c.Text[0] < 'A' {
			continue
		}
		if found := labelOf(appendLower(buffer[:0], c.Text)); found != noLabel {
			return found
		}
		looked++
		if looked == mostCells {
			break
		}
	}
	return noLabel
}

func appendLower(dst, text []byte) []byte {
	for _, r := range string(text) {
		switch {
		case r >= utf8.RuneSelf:
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		case 'A' <= r && r <= 'Z':
			dst = append(dst, byte(r)+'a'-'A')
		default:
			dst = append(dst, byte(r))
		}
	}
	return dst
}

func labelOf(text []byte) label {
	if text[0] < 'a' || text[len(text)-1] < 'a' {
		text = bytes.Trim(text, " :*=-.()")
	}
	if found := labels[string(text)]; found != noLabel {
		return found
	}
	first, _, several := bytes.Cut(text, []byte(" "))
	if several && (labels[string(bytes.TrimSuffix(first, []byte(":")))] == totalsAlone || labels[string(text[bytes.LastIndexByte(text, ' ')+1:])] == totalsAlone) {
		return totalsAmong
	}
	return noLabel
}
