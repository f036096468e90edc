; What the float functions must give, in SMT-LIB's theory of IEEE 754. `=` tells -0 from +0, and knows one NaN.
(define-sort Word () (_ BitVec 32))
(define-sort Byte () (_ BitVec 8))
(define-fun float ((x Word)) Float32 ((_ to_fp 8 24) x))
(define-fun exponent_of ((x Word)) Byte ((_ extract 30 23) x))
(define-fun size_of ((x Word)) (_ BitVec 31) ((_ extract 30 0) x))
(define-fun low8 ((x Word)) Byte ((_ extract 7 0) x))
(define-fun low16 ((x Word)) (_ BitVec 16) ((_ extract 15 0) x))
(define-fun is_finite ((x Float32)) Bool (not (or (fp.isNaN x) (fp.isInfinite x))))
(define-fun clamp ((x Float32) (least Float32) (most Float32)) Float32
  (ite (fp.lt x least) least (ite (fp.gt x most) most x)))
(define-fun clamp_size ((x Float32) (most Float32)) Float32 (clamp x (fp.neg most) most))

; Integers saturate, and NaN gives 0.
(define-fun to_integer ((x Float32) (truncates (_ BitVec 1)) (least Float32) (most Float32)) (_ BitVec 11)
  (ite (fp.isNaN x) (_ bv0 11) ((_ fp.to_sbv 11) (ite (= truncates #b1) RTZ RNE) (clamp x least most))))
(define-fun to_whole ((x Float32) (truncates (_ BitVec 1))) (_ BitVec 11)
  (to_integer x truncates (fp.neg ((_ to_fp 8 24) RNE 1023.0)) ((_ to_fp 8 24) RNE 1023.0)))
(define-fun to_int8 ((x Float32) (truncates (_ BitVec 1))) Byte
  ((_ extract 7 0) (to_integer x truncates (fp.neg ((_ to_fp 8 24) RNE 128.0)) ((_ to_fp 8 24) RNE 127.0))))
(define-fun to_uint8 ((x Float32) (truncates (_ BitVec 1))) Byte
  ((_ extract 7 0) (to_integer x truncates (_ +zero 8 24) ((_ to_fp 8 24) RNE 255.0))))

; whole * 2^power, rounded once. Float64 holds it exactly, for a power from -1,022 to 975.
(define-fun scaled ((negative (_ BitVec 1)) (whole (_ BitVec 48)) (power (_ BitVec 11))) Float32
  ((_ to_fp 8 24) RNE
    (fp.mul RNE ((_ to_fp_unsigned 11 53) RNE whole) (fp negative (bvadd power (_ bv1023 11)) (_ bv0 52)))))

; The value of each format's bits. bfloat16 is the upper half of a float32, and E5M2 that of a float16.
(define-fun of_float16 ((x Word)) Float32 ((_ to_fp 8 24) RNE ((_ to_fp 5 11) (low16 x))))
(define-fun of_bfloat16 ((x Word)) Float32 (float (concat (low16 x) #x0000)))
(define-fun of_e5m2 ((x Word)) Float32 (of_float16 (concat #x0000 (low8 x) #x00)))
(define-fun of_e4m3 ((x Word)) Float32
  (let ((sign ((_ extract 7 7) x)) (exponent ((_ extract 6 3) x)) (fraction ((_ extract 2 0) x)))
    (ite (= (concat exponent fraction) #b1111111) (_ NaN 8 24)
      (ite (= exponent #x0)
        (scaled sign ((_ zero_extend 45) fraction) (bvneg (_ bv9 11)))
        (scaled sign (concat (_ bv1 45) fraction) (bvsub ((_ zero_extend 7) exponent) (_ bv10 11)))))))

; Bitwuzla has only IEEE's own formats. For another, a Float64 addition rounds: the other addend is the power of two
; whose last place is the format's at x. `least` is the float32 exponent field of its smallest normal number.
(define-fun rounded ((x Word) (fraction_bits (_ BitVec 11)) (least Byte)) Float32
  (let ((exponent ((_ zero_extend 3) (ite (bvult (exponent_of x) least) least (exponent_of x)))))
    (let ((offset (fp #b0 (bvsub (bvadd exponent (_ bv948 11)) fraction_bits) (_ bv0 52))))  ; 948 = 1023 - 127 + 52
      (let ((size (fp.sub RNE (fp.add RNE ((_ to_fp 11 53) RNE (fp.abs (float x))) offset) offset)))
        ((_ to_fp 8 24) RNE (ite (fp.isNegative (float x)) (fp.neg size) size))))))

; The value that a float32 takes in each format.
(define-fun in_float16 ((x Word)) Float32 ((_ to_fp 8 24) RNE ((_ to_fp 5 11) RNE (float x))))
(define-fun in_bfloat16 ((x Word)) Float32 (rounded x (_ bv7 11) (_ bv1 8)))
(define-fun in_e5m2 ((x Word)) Float32 (clamp_size (rounded x (_ bv2 11) (_ bv113 8)) ((_ to_fp 8 24) RNE 57344.0)))
(define-fun in_e4m3 ((x Word)) Float32 (clamp_size (rounded x (_ bv3 11) (_ bv121 8)) ((_ to_fp 8 24) RNE 448.0)))

; A finite float32 is significand * 2^power.
(define-fun significand_of ((x Word)) (_ BitVec 48)
  ((_ zero_extend 24) (concat (ite (= (exponent_of x) #x00) #b0 #b1) ((_ extract 22 0) x))))
(define-fun power_of ((x Word)) (_ BitVec 11)
  (bvsub ((_ zero_extend 3) (ite (= (exponent_of x) #x00) #x01 (exponent_of x))) (_ bv150 11)))
(define-fun rounded_product ((a Word) (b Word)) Float32
  (scaled ((_ extract 31 31) (bvxor a b)) (product48 (significand_of a) (significand_of b))
    (bvadd (power_of a) (power_of b))))
